#pragma once

#include <set>
#include <string>

#include "ir/graph.h"

namespace nnferry {

// The names that Gradient nodes of the graph and its subgraphs hold in attributes, which no use list shows.
std::set<std::string> names_in_gradients(const Graph& graph);

// Erases the producers and initializers of those `values` that are unused, and then whatever only they used.
// Graph inputs stay, and so do values whose name is in `kept`.
void erase_if_unused(Values values, const std::set<std::string>& kept);

// The same for every value of the graph and its subgraphs.
void erase_dead_code(Graph& graph);

// Also frees the elements, since the value itself lives as long as its graph.
void drop_initializer(Value& value);

}  // namespace nnferry
