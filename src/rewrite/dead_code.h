#pragma once

#include "ir/graph.h"

namespace nnferry {

// Erases the nodes and initializers behind those of `values` that nothing uses, and in turn all that only
// they used. Graph inputs stay.
void erase_if_unused(Values values);

// The same for every value of the graph and its subgraphs.
void erase_dead_code(Graph& graph);

}  // namespace nnferry
