#pragma once

#include "compiler/plan/graph_flattener.h"

namespace nnferry::compiler {

// NonZero and NonMaxSuppression, whose results get a bound and a count.
bool is_selection(const Node& node);
Located flatten_selection(const Node& node, GraphFlattener& graph);

}  // namespace nnferry::compiler
