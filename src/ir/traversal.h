#pragma once

#include <functional>
#include <vector>

#include "ir/model.h"

namespace nnferry {

// Every node, each before those of its subgraphs.
void for_each_node(const Graph& graph, const std::function<void(Node&)>& visit);
// As above, then the nodes of the local functions.
void for_each_node(const Model& model, const std::function<void(Node&)>& visit);

// The values from outside the node that its subgraphs use, each once.
Values captures_of(const Node& node);
// Its inputs that are present, then its captures.
Values dependencies_of(const Node& node);

// The node that uses the value once, if nothing else needs it: no other node, subgraph or graph output.
// Nodes of the value's own graph for which `is_ignored` holds do not count.
const Node* sole_user(const Value& value, bool (*is_ignored)(const Node&) = nullptr);

// The graph's own nodes in topological order. That is the stored order if it is valid. Fails on a cycle.
std::vector<Node*> sorted_nodes(const Graph& graph);
// Sorts the nodes topologically in place, in subgraphs too.
void sort_nodes(Graph& graph);

}  // namespace nnferry
