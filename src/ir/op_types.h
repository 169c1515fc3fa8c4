#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "ir/node.h"

namespace nnferry {

// `Node::is` for several operators.
inline bool is_any_of(const Node& node, std::initializer_list<std::string_view> op_types) {
  return std::ranges::any_of(op_types, [&](std::string_view op_type) { return node.is(op_type); });
}

}  // namespace nnferry
