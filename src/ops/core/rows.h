#pragma once

#include <functional>
#include <span>

#include "base/tensors/tensor.h"

namespace nnferry {

// A tensor seen as [outer, length, inner], where `length` spans the axes from `first` up to but not `last`.
struct Rows {
  Rows(const Ints& shape, int64_t first, int64_t last);
  Rows(const Ints& shape, int64_t axis) : Rows(shape, axis, axis + 1) {}

  int64_t count() const { return outer * inner; }
  int64_t position(int64_t row, int64_t index) const {
    return (row / inner * length + index) * inner + row % inner;
  }

  int64_t outer;
  int64_t length;
  int64_t inner;
};

// Changes each row in place, in double precision. `change` never sees an empty row.
Tensor map_rows(const Tensor& input, const Rows& rows, const std::function<void(std::span<double>)>& change);

}  // namespace nnferry
