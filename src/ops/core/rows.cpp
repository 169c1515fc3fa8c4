#include "ops/core/rows.h"

#include "base/budget.h"

namespace nnferry {

Rows::Rows(const Ints& shape, int64_t first, int64_t last)
    : outer(element_count(shape, 0, first)),
      length(element_count(shape, first, last)),
      inner(element_count(shape, last, std::ssize(shape))) {}

Tensor map_rows(const Tensor& input, const Rows& rows, const std::function<void(std::span<double>)>& change) {
  if (input.size() == 0) return input;
  std::vector<double> values = input.as<double>().copy();
  std::vector<double> buffer(affordable<double>(rows.length));
  for (int64_t row = 0; row < rows.count(); ++row) {
    double* first = &values[rows.position(row, 0)];
    for (int64_t i = 0; i < rows.length; ++i) buffer[i] = first[i * rows.inner];
    change(buffer);
    for (int64_t i = 0; i < rows.length; ++i) first[i * rows.inner] = buffer[i];
  }
  return Tensor::of(input.shape(), std::move(values));
}

}  // namespace nnferry
