#include "runtime/steps/gemm/matrices.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "runtime/call.h"
#include "runtime/steps/gemm/share_matrices.h"

namespace nnferry::runtime {

using kernels::Range;

int64_t count_of(const BatchSizes& batch) {
  return std::accumulate(batch.begin(), batch.end(), int64_t{1}, std::multiplies());
}

int64_t Matrices::offset(int64_t index, const BatchSizes& batch) const {
  int64_t sum = 0;
  for (size_t axis = batch.size(); axis-- > 0; index /= batch[axis]) {
    sum += index % batch[axis] * batch_strides[axis];
  }
  return sum;
}

Description MultiplyMatrices::describe() const {
  const auto results = static_cast<double>(count_of(batch) * product.rows * product.columns);
  return {"strided gemm", 2 * results * static_cast<double>(product.depth)};
}

void MultiplyMatrices::run(const Call& call) const {
  constexpr int64_t kColumnsTogether = 64;
  const Range all_rows{0, product.rows};
  const Range groups{0, kernels::divide_up(product.columns, kColumnsTogether)};
  const bool tall = product.rows >= product.columns;
  const auto work = [&](int64_t index, int64_t part, int64_t parts) {
    const Range rows = tall ? all_rows.part(part, parts) : all_rows;
    const Range some = tall ? groups : groups.part(part, parts);
    const Range columns{some.begin * kColumnsTogether,
                        std::min(some.end * kColumnsTogether, product.columns)};
    float* output = call.write(0) + index * product.rows * product.columns;
    kernels::multiply(product, a.view(call.read(0), index, batch), b.view(call.read(1), index, batch), output,
                      rows, columns);
    const kernels::MatrixView terms{call.read(2), addend};
    for (int64_t row = rows.begin; terms.data && row < rows.end; ++row) {
      if (addend.column == 1 && addend_factor == 1) {
        float* part_of_row = output + row * product.columns + columns.begin;
        kernels::elementwise(part_of_row, 1, columns.size(), {.addend = terms.from(row, columns.begin).data},
                             part_of_row);
        continue;
      }
      for (int64_t column = columns.begin; column < columns.end; ++column) {
        output[row * product.columns + column] += addend_factor * *terms.from(row, column).data;
      }
    }
  };
  share_matrices(call, batch, describe().flops, tall ? all_rows.size() : groups.size(), work);
}

}  // namespace nnferry::runtime
