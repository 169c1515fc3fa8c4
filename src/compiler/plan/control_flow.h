#pragma once

#include <vector>

#include "compiler/plan/graph_flattener.h"

namespace nnferry::compiler {

// If, Loop and Scan become jumps around the steps of their bodies. No shape may depend on the path taken.
bool is_control_flow(const Node& node);
std::vector<Located> flatten_control_flow(const Node& node, GraphFlattener& graph);

}  // namespace nnferry::compiler
