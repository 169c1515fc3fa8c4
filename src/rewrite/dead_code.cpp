#include "rewrite/dead_code.h"

#include <algorithm>

#include "ir/traversal.h"

namespace nnferry {
namespace {

void erase_dead_code_except(Graph& graph, const std::set<std::string>& kept) {
  for (const Node& node : graph.nodes()) {
    for (Graph* subgraph : node.subgraphs()) erase_dead_code_except(*subgraph, kept);
  }
  Values values = graph.initializers();
  for (const Node& node : graph.nodes())
    values.insert(values.end(), node.outputs().begin(), node.outputs().end());
  erase_if_unused(std::move(values), kept);
}

}  // namespace

std::set<std::string> names_in_gradients(const Graph& graph) {
  std::set<std::string> names;
  for (const Node& node : graph.nodes()) {
    for (const Graph* subgraph : node.subgraphs()) names.merge(names_in_gradients(*subgraph));
    if (node.op_type != "Gradient") continue;
    for (const Attribute& attribute : node.attributes())
      names.insert(attribute.strings.begin(), attribute.strings.end());
  }
  return names;
}

void drop_initializer(Value& value) {
  if (value.has_initializer()) value.fact.constant.reset();
  value.initializer.reset();
  value.sparse_initializer.reset();
}

void erase_if_unused(Values values, const std::set<std::string>& kept) {
  const auto is_needed = [&](const Value* value) {
    return value != nullptr && (value->is_used() || kept.contains(value->name()));
  };
  while (!values.empty()) {
    Value* value = values.back();
    values.pop_back();
    if (value == nullptr || is_needed(value) || value->is_input()) continue;
    drop_initializer(*value);
    Node* producer = value->producer();
    if (producer == nullptr || std::ranges::any_of(producer->outputs(), is_needed)) continue;
    for (Value* dependency : dependencies_of(*producer)) values.push_back(dependency);
    producer->graph().erase(*producer);
  }
}

void erase_dead_code(Graph& graph) { erase_dead_code_except(graph, names_in_gradients(graph)); }

}  // namespace nnferry
