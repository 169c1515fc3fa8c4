#pragma once

#include <vector>

#include "base/error.h"
#include "ir/model.h"
#include "opset/target.h"

namespace nnferry::opset {

// Brings each node of the graph and its subgraphs to the version that the target has, or replaces it. The
// facts must be set. Returns the nodes for which that failed, in the graph's order.
std::vector<Problem> move_nodes(const Model& model, Graph& graph, const Target& target);

// Replaces the node, whose facts must be set, by operators of the newest opset. If that is refused, the graph
// still means the same.
void try_decompose(const Model& model, Node& node);

}  // namespace nnferry::opset
