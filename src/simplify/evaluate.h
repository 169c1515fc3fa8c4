#pragma once

// Running nodes ahead of time, within a budget of work.

#include <vector>

#include "ir/node.h"

namespace nnferry::simplify {

// False for what must stay in the graph: unknown and random operators, and QDQ structure.
bool may_run_ahead(const Node& node);

// The outputs of a node whose inputs and captures have constant facts. Fails where that is too much work, or
// where a subgraph holds a node that must stay.
std::vector<Datum> run_ahead(const Node& node);

}  // namespace nnferry::simplify
