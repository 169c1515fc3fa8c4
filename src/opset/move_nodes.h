#pragma once

#include <vector>

#include "base/error.h"
#include "ir/model.h"
#include "opset/target.h"

namespace nnferry::opset {

// Converts each node of the graph and its subgraphs to the target's version of its operator, or replaces it.
// The facts must have been inferred. Returns a problem for each node that could not be converted, in the
// graph's order.
std::vector<Problem> move_nodes(const Model& model, Graph& graph, const Target& target);

// Replaces the node by other operators of the newest opset. Its facts must have been inferred. If it cannot
// be decomposed, this throws, and the graph still computes the same.
void decompose_node(const Model& model, Node& node);

}  // namespace nnferry::opset
