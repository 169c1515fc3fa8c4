#include "engine/lowering/axis_extent.h"

#include <algorithm>

namespace nnferry::engine {

std::optional<runtime::AxisExtent> extent_of(const Ints& shape, const Ints& order, const Ints& axes) {
  runtime::AxisExtent extent;
  bool reached = false;
  for (const int64_t axis : order) {
    if (std::ranges::count(axes, axis) == 0) {
      (reached ? extent.inner : extent.outer) *= shape[axis];
    } else if (shape[axis] > 1 || axes.size() == 1) {
      if (extent.inner > 1) return std::nullopt;
      extent.length *= shape[axis];
      reached = true;
    }
  }
  return extent;
}

}  // namespace nnferry::engine
