#pragma once

#include <vector>

#include "compiler/plan/graph_flattener.h"

namespace nnferry::compiler {

std::vector<Located> flatten_loop(const Node& node, GraphFlattener& graph);
std::vector<Located> flatten_scan(const Node& node, GraphFlattener& graph);

}  // namespace nnferry::compiler
