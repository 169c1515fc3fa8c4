#pragma once

#include <string_view>

#include "base/error.h"
#include "symbolic/shape.h"

namespace nnferry {

// Fails if the operand `name`, of shape `from`, cannot be broadcast to `to` without changing `to`.
inline void require_broadcasts_to(const Shape& from, const Shape& to, std::string_view name) {
  bool fits = from.size() <= to.size();
  for (size_t back = 1; fits && back <= from.size(); ++back) {
    const Dim& size = from[from.size() - back];
    fits = equal(size, 1) != Truth::kNo || equal(size, to[to.size() - back]) != Truth::kNo;
  }
  if (!fits) fail("'{}' has shape {}, which does not broadcast to {}", name, to_string(from), to_string(to));
}

}  // namespace nnferry
