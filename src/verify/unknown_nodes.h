#pragma once

#include <optional>

#include "base/error.h"
#include "ir/model.h"

namespace nnferry {

// Nodes that nnferry cannot run are compared as they are written. This finds one of the first model whose
// counterpart has other attributes or weights. The facts must be set.
std::optional<Problem> differing_unknown_node(const Model& first, const Model& second);

}  // namespace nnferry
