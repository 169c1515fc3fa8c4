#include "runtime/steps/gemm/compact.h"

#include <algorithm>

#include "runtime/call.h"
#include "runtime/steps/conv/convolution.h"

namespace nnferry::runtime {
namespace {

using kernels::Range;

const char* kernel_name(const kernels::CompactLayout& layout) {
  if (layout.format == kernels::WeightFormat::kFloat16) return "gemm, float16 weights";
  if (layout.format == kernels::WeightFormat::kBfloat16) return "gemm, bfloat16 weights";
  return layout.rounds_input ? "gemm, int8 by blocks" : "gemm, quantized weights";
}

}  // namespace

Description MultiplyCompact::describe() const {
  const kernels::CompactLayout& layout = product.layout;
  return {kernel_name(layout),
          2 * static_cast<double>(product.rows) * static_cast<double>(layout.filters * layout.channels),
          kTermsAfterScale};
}

void MultiplyCompact::run(const Call& call) const {
  const kernels::CompactLayout& layout = product.layout;
  const kernels::CompactOperands operands{call.read(0), call.read<uint8_t>(1), call.epilogue(),
                                          call.write(0)};
  const Cut cut = cut_matrix_product(call, product.rows, layout.filters, layout.channels, layout.panels());
  call.pool().parallel_for(cut.places * cut.panels, [&](int64_t task) {
    kernels::CompactOperands own = operands;
    own.scratch = call.task_scratch();
    kernels::multiply_compact(product, own, Range{0, product.rows}.part(task / cut.panels, cut.places),
                              Range{0, layout.panels()}.part(task % cut.panels, cut.panels));
  });
}

void GatherBlocks::run(const Call& call) const {
  kernels::StoredMatrix matrix = table;
  matrix.values.data = call.read<uint8_t>(kValues);
  matrix.scales.data = call.read<uint8_t>(kScales);
  matrix.zero_points.data = call.read<uint8_t>(kZeroPoints);
  const auto index_at = [&](int64_t i) -> int64_t {
    return wide_indices ? call.read<int64_t>(kIndices)[i] : call.read<int32_t>(kIndices)[i];
  };
  for (int64_t i = 0; i < indices && !allows_any_index; ++i) call.require_index(index_at(i), matrix.filters);
  call.split(indices, static_cast<double>(indices * matrix.channels), [&](Range part) {
    for (int64_t i = part.begin; i < part.end; ++i) {
      const int64_t index = index_at(i);
      float* row = call.write(0) + i * matrix.channels;
      if (index >= -matrix.filters && index < matrix.filters) {
        kernels::decode_filter(matrix, index < 0 ? index + matrix.filters : index, row);
      } else {
        std::fill_n(row, matrix.channels, 0.0F);
      }
    }
  });
}

}  // namespace nnferry::runtime
