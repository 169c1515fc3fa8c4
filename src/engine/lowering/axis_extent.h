#pragma once

#include <optional>

#include "base/tensors/tensor.h"
#include "runtime/steps/rowwise/reduce.h"

namespace nnferry::engine {

// The longest AxisFilter that a lowering builds, because every cached stage keeps its filters.
inline constexpr int64_t kMaxFilterLength = 1 << 20;

// A tensor whose axes are nested in `order`, seen as [outer, length, inner] with `axes` in the middle.
// Nothing unless `axes` are adjacent in memory.
std::optional<runtime::AxisExtent> extent_of(const Ints& shape, const Ints& order, const Ints& axes);

}  // namespace nnferry::engine
