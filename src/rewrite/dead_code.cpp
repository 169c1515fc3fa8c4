#include "rewrite/dead_code.h"

#include <algorithm>

#include "ir/traversal.h"

namespace nnferry {
namespace {

bool is_dead(const Node& node) {
  return std::ranges::none_of(node.outputs(),
                              [](const Value* output) { return output && output->is_used(); });
}

}  // namespace

void erase_if_unused(Values values) {
  while (!values.empty()) {
    Value* value = values.back();
    values.pop_back();
    if (value == nullptr || value->is_used() || value->is_input()) continue;
    value->initializer.reset();
    value->sparse_initializer.reset();
    Node* producer = value->producer();
    if (producer == nullptr || !is_dead(*producer)) continue;
    for (Value* dependency : dependencies_of(*producer)) values.push_back(dependency);
    producer->graph().erase(*producer);
  }
}

void erase_dead_code(Graph& graph) {
  for (const Node& node : graph.nodes()) {
    for (Graph* subgraph : node.subgraphs()) erase_dead_code(*subgraph);
  }
  Values values = graph.initializers();
  for (const Node& node : graph.nodes())
    values.insert(values.end(), node.outputs().begin(), node.outputs().end());
  erase_if_unused(std::move(values));
}

}  // namespace nnferry
