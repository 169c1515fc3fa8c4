#pragma once

// Evaluates nodes with constant inputs, within a budget of work.

#include <vector>

#include "ir/node.h"

namespace nnferry::simplify {

// False for what must stay in the graph: unknown and random operators, and QDQ structure.
bool is_foldable_operator(const Node& node);

// The outputs of a node whose inputs and captures have constant facts. Fails where that is too much work, or
// where a subgraph holds a node that must stay.
std::vector<Datum> evaluate_constant_node(const Node& node);

}  // namespace nnferry::simplify
