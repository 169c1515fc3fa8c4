#pragma once

#include "ir/graph.h"

namespace nnferry {

// A file refers to values by name. Renames each value of a subgraph that would there hide an outer value
// which a rewrite made the subgraph use.
void rename_hiding_values(Graph& graph);

}  // namespace nnferry
