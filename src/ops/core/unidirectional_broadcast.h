#pragma once

#include <algorithm>
#include <string_view>

#include "base/error.h"
#include "symbolic/shape.h"

namespace nnferry {

// False if `from` is known not to broadcast to `to` by ONNX's unidirectional broadcasting.
inline bool may_broadcast_to(const Shape& from, const Shape& to) {
  const auto may_fit = [](const Dim& size, const Dim& target) {
    return equal(size, 1) != Truth::kNo || equal(size, target) != Truth::kNo;
  };
  return from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(), may_fit);
}

inline void require_broadcasts_to(const Shape& from, const Shape& to, std::string_view name) {
  if (!may_broadcast_to(from, to))
    fail("'{}' has shape {}, which does not broadcast to {}", name, to_string(from), to_string(to));
}

}  // namespace nnferry
