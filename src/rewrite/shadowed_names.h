#pragma once

#include "ir/graph.h"

namespace nnferry {

// A file refers to values by name. After a rewrite, a subgraph may use an outer value whose name one of its
// own values shadows. This renames the inner one.
void rename_shadowing_values(Graph& graph);

}  // namespace nnferry
