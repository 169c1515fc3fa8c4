#pragma once

// Reading the constants of a node that may be invalid or unknown. Nothing here fails.

#include <optional>
#include <string_view>
#include <vector>

#include "ir/node.h"

namespace nnferry {

// The elements of a numeric constant. Empty for any other value, and where there are more than `most`.
std::vector<double> constant_numbers(const Value* value, int64_t most);

// The numbers in an attribute, which may be absent.
std::vector<double> attribute_numbers(const Node& node, std::string_view name);
int64_t integer_attribute(const Node& node, std::string_view name, int64_t fallback);

// Absent where the facts do not show such an axis.
std::optional<Dim> dim_along(const Value* value, int64_t axis);

}  // namespace nnferry
