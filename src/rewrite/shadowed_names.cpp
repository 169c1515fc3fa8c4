#include "rewrite/shadowed_names.h"

#include <string>
#include <unordered_map>

namespace nnferry {
namespace {

struct Scope {
  const Graph* graph;
  Scope* outer;
  std::unordered_map<std::string, Value*> values;
};

void unshadow(const Value* used, Scope* scope) {
  for (; used != nullptr && scope != nullptr && scope->graph != &used->graph(); scope = scope->outer) {
    if (auto shadowing = scope->values.extract(used->name())) {
      Value* value = shadowing.mapped();
      value->rename(value->graph().fresh_name(value->name()));
      scope->values[value->name()] = value;
    }
  }
}

void unshadow_all(Graph& graph, Scope* outer) {
  Scope scope = {&graph, outer};
  const auto define = [&](Value* value) {
    if (value != nullptr && outer != nullptr) scope.values[value->name()] = value;
  };
  for (const Port& port : graph.inputs()) define(port.value);
  for (Value* weight : graph.initializers()) define(weight);
  for (const Node& node : graph.nodes()) {
    for (Value* output : node.outputs()) define(output);
  }
  for (const Node& node : graph.nodes()) {
    for (const Value* input : node.inputs()) unshadow(input, &scope);
    for (Graph* subgraph : node.subgraphs()) unshadow_all(*subgraph, &scope);
  }
  for (const Port& port : graph.outputs()) unshadow(port.value, &scope);
}

}  // namespace

void rename_shadowing_values(Graph& graph) { unshadow_all(graph, nullptr); }

}  // namespace nnferry
