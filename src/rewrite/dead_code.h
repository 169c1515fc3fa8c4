#pragma once

#include <set>
#include <string>

#include "ir/graph.h"

namespace nnferry {

// The names that Gradient nodes of the graph and its subgraphs hold in attributes, which no use list shows.
std::set<std::string> names_in_gradients(const Graph& graph);

// Erases the nodes and initializers behind those of `values` that nothing uses, and in turn all that only
// they used. Graph inputs stay, and so do the values with a name in `kept`.
void erase_if_unused(Values values, const std::set<std::string>& kept);

// The same for every value of the graph and its subgraphs.
void erase_dead_code(Graph& graph);

}  // namespace nnferry
