#pragma once

#include <vector>

#include "engine/compile/program.h"

namespace nnferry::engine {

// Lets patterns and rules claim the nodes, which are in topological order, and returns the operations in
// execution order.
std::vector<Operation> choose_operations(const std::vector<const Node*>& nodes, const Constants& constants,
                                         Notes& notes);

}  // namespace nnferry::engine
