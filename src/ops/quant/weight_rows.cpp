#include "ops/quant/weight_rows.h"

#include <algorithm>

#include "base/budget.h"
#include "ops/math/multiply_matrices.h"
#include "ops/tensor/movement.h"

namespace nnferry {

std::vector<float> dequantized_rows(const RowDequantizer& dequantize_row, int64_t first, int64_t count,
                                    int64_t k) {
  std::vector<float> weights(affordable<float>(checked_multiply(count, k)));
  spend_work(times(count, k) * kWorkOfARead);
  for (int64_t row = 0; row < count; ++row) dequantize_row(first + row, weights.data() + row * k);
  return weights;
}

Tensor product_with_rows(const Tensor& a, int64_t n, const RowDequantizer& dequantize_row) {
  constexpr int64_t kRowsAtOnce = 256;
  const int64_t k = a.dim(-1);
  const int64_t m = a.size() / k;
  if (m == 0) return Tensor::zeros(DType::kFloat, {0, n});
  const Elements<float> columns = transpose(a.reshaped({m, k}), {1, 0}).as<float>();
  std::vector<float> products(affordable<float>(checked_multiply(n, m)));
  for (int64_t first = 0; first < n; first += kRowsAtOnce) {
    const int64_t count = std::min(kRowsAtOnce, n - first);
    const std::vector<float> weights = dequantized_rows(dequantize_row, first, count, k);
    multiply_matrices(weights.data(), columns.data(), products.data() + first * m, count, k, m);
  }
  return transpose(Tensor::of({n, m}, std::move(products)), {1, 0});
}

void require_element_count(const Operands& op, size_t position, int64_t count) {
  if (!op.has_input(position) || !op.input(position).shape) return;
  if (equal(product(op.shape(position)), count) == Truth::kNo) {
    fail("'{}' has shape {}, but must have {} elements", op.node().schema->input(position)->name,
         to_string(op.shape(position)), count);
  }
}

}  // namespace nnferry
