#pragma once

#include <optional>

#include "base/error.h"
#include "ir/model.h"

namespace nnferry {

// Nodes that nnferry cannot run can only be compared by their attributes and weights. This finds one in the
// first model whose counterpart in the second differs. The facts must be set.
std::optional<Problem> differing_unknown_node(const Model& first, const Model& second);

}  // namespace nnferry
