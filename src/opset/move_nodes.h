#pragma once

#include <vector>

#include "base/error.h"
#include "ir/model.h"
#include "opset/rewrite.h"

namespace nnferry::opset {

// Converts each node of the graph and its subgraphs to the target's version of its operator, or replaces it.
// The facts must have been inferred. Returns a problem for each node that could not be converted, in the
// graph's order.
std::vector<Problem> move_nodes(const Model& model, Graph& graph, const Target& target);

// The same for one node without subgraphs. If this throws, the graph still computes the same.
void move_node(const Model& model, Node& node, const Target& target);

// Replaces the node by other operators of the newest opset. Its facts must have been inferred. If it cannot
// be decomposed, this throws, and the graph still computes the same.
void decompose_node(const Model& model, Node& node);

// Replaces a node that is at the target's opset by what `build` gives, or by its decomposition if that is
// null. The new nodes are converted to that opset too. If this throws, the graph still computes the same.
Assumptions replace_node(const Model& model, Node& node, Values (*build)(Rewrite&), const Target& target);

}  // namespace nnferry::opset
