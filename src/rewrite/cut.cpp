#include "rewrite/cut.h"

#include <algorithm>
#include <utility>

#include "ir/traversal.h"
#include "rewrite/dead_code.h"

namespace nnferry {
namespace {

void erase_uncalled_functions(Model& model) {
  std::unordered_set<const Function*> called;
  std::vector<const Graph*> pending = {model.graph.get()};
  while (!pending.empty()) {
    const Graph& graph = *pending.back();
    pending.pop_back();
    for_each_node(graph, [&](const Node& node) {
      const Function* function = model.find_function(node);
      if (function == nullptr || !called.insert(function).second) return;
      pending.push_back(function->body.get());
      for (const Attribute& attribute : function->attribute_defaults) {
        for (const auto& body : attribute.graphs) pending.push_back(body.get());
      }
    });
  }
  std::vector<Function> kept;
  for (Function& function : model.functions) {
    if (called.contains(&function)) kept.push_back(std::move(function));
  }
  model.functions = std::move(kept);
}

}  // namespace

std::vector<std::string> erase_unneeded(Model& model, const Values& kept) {
  Graph& graph = *model.graph;
  erase_dead_code(graph);
  std::vector<std::string> removed;
  for (size_t position = graph.inputs().size(); position-- > 0;) {
    const Value* input = graph.input(position);
    if (input->is_used() || std::ranges::count(kept, input) > 0) continue;
    if (!input->has_initializer()) removed.insert(removed.begin(), input->name());
    graph.remove_input(position);
  }
  erase_dead_code(graph);  // the defaults of those inputs
  erase_uncalled_functions(model);
  return removed;
}

std::unordered_map<std::string, Value*> values_by_name(const Graph& graph) {
  std::unordered_map<std::string, Value*> values;
  for (const Port& port : graph.inputs()) values[port.value->name()] = port.value;
  for (Value* weight : graph.initializers()) values[weight->name()] = weight;
  for (const Node& node : graph.nodes()) {
    for (Value* output : node.outputs()) {
      if (output != nullptr) values[output->name()] = output;
    }
  }
  return values;
}

void set_outputs(Graph& graph, std::span<const Port> outputs) {
  while (!graph.outputs().empty()) graph.remove_output(graph.outputs().size() - 1);
  for (const Port& port : outputs) graph.add_output(port.value, port.declared);
}

Values start_at(Graph& graph, std::span<const Port> starts) {
  const std::vector<Port> former_inputs = graph.inputs();
  while (!graph.inputs().empty()) graph.remove_input(graph.inputs().size() - 1);
  Values inputs;
  for (const auto& [value, declared] : starts) {
    Value* input = inputs.emplace_back(graph.add_value(value->name()));
    // Its producer may still be needed for another output.
    value->rename(graph.fresh_name(value->name() + "_unused"));
    value->replace_uses_with(input);
    graph.add_input(input, declared);
  }
  for (const Port& port : former_inputs) {
    if (std::ranges::count(starts, port.value, &Port::value) == 0) graph.add_input(port.value, port.declared);
  }
  return inputs;
}

Origins::Origins(const Graph& graph, const Values& starts)
    : starts_(starts.begin(), starts.end()), inside_(starts_) {
  for (const Value* input : graph.required_inputs()) {
    if (!starts_.contains(input)) fed_.insert(input);
  }
  for (const Node* node : sorted_nodes(graph)) {
    for (const Value* dependency : dependencies_of(*node)) {
      for (const Value* output : node->outputs()) {
        if (output == nullptr || starts_.contains(output)) continue;
        if (inside_.contains(dependency)) inside_.insert(output);
        if (fed_.contains(dependency)) fed_.insert(output);
      }
    }
  }
}

Values Origins::missing_for(const Values& ends) const {
  Values missing;
  std::unordered_set<const Value*> seen;
  for (Values pending = ends; !pending.empty();) {
    Value* value = pending.back();
    pending.pop_back();
    if (!fed_.contains(value) || !seen.insert(value).second) continue;
    if (lies_outside(value)) {
      missing.push_back(value);
    } else {
      for (Value* dependency : dependencies_of(*value->producer())) pending.push_back(dependency);
    }
  }
  return missing;
}

}  // namespace nnferry
