#include "kernels/gemm/matmul.h"

#include <algorithm>

#include "kernels/conv/convolution.h"
#include "kernels/simd/float_buffer.h"
#include "kernels/simd/instruction_set.h"

namespace nnferry::kernels {

void matmul(const float* a, const float* b, float* c, int64_t m, int64_t k, int64_t n) {
  if (m == 0 || n == 0) return;
  if (k == 0) {
    std::fill_n(c, m * n, 0.0F);
    return;
  }
  const PlanningScope here(running_processor());  // a plan for another machine may fold constants
  // `b` is packed in slabs of columns, each of which is used while it is still in the cache.
  constexpr int64_t kSlabColumns = 256;
  FloatBuffer packed(PackedLayout::choose(std::min(n, kSlabColumns), k, 1).size());
  for (int64_t column = 0; column < n; column += kSlabColumns) {
    const PackedLayout layout = PackedLayout::choose(std::min(n - column, kSlabColumns), k, 1);
    pack_weights(layout, {.data = b + column, .filter_stride = 1, .channel_stride = n}, packed.data());
    const Convolution product{Window::over_rows(m), layout, k, n};
    convolve(product, a, packed.data(), {}, c + column, {0, m}, {0, layout.panels()});
  }
}

}  // namespace nnferry::kernels
