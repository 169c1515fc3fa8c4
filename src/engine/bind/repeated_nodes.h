#pragma once

#include "ir/node.h"

namespace nnferry::engine {

// Only numbers and strings are compared; any other attribute counts as different.
bool has_same_attributes(const Node& a, const Node& b);

}  // namespace nnferry::engine
