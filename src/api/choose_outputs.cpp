#include "api/choose_outputs.h"

#include <algorithm>
#include <map>

#include "analysis/inference.h"
#include "base/near_names.h"
#include "base/text.h"
#include "rewrite/dead_code.h"

namespace nnferry {
namespace {

using Layers = std::map<std::string, Values>;

// The name of a value goes before that of a node.
Layers layers_of(const Graph& graph) {
  Layers layers;
  for (const Port& port : graph.inputs()) layers[port.value->name()] = {port.value};
  for (const Node& node : graph.nodes()) {
    for (Value* output : node.outputs()) {
      if (output == nullptr) continue;
      layers[output->name()] = {output};
    }
  }
  Layers nodes;
  for (const Node& node : graph.nodes()) {
    for (Value* output : node.outputs()) {
      if (output != nullptr && !node.name.empty()) nodes[node.name].push_back(output);
    }
  }
  layers.merge(nodes);
  return layers;
}

const Values& find_layer(const Layers& layers, const std::string& name) {
  if (const auto layer = layers.find(name); layer != layers.end()) return layer->second;
  std::vector<std::string> names;
  for (const auto& layer : layers) names.push_back(layer.first);
  const std::string suggestion = suggest_names(name, names);
  fail("--outputs names {}, which is no value or node of the graph; {}", quote(name),
       suggestion.empty() ? "convert the model to .onnxtxt to see the names" : suggestion);
}

// An output must state its type and rank.
Declaration declaration_of(const Graph& graph, const Value* value) {
  const auto port = std::ranges::find(graph.outputs(), value, &Port::value);
  if (port != graph.outputs().end()) return port->declared;
  const Type type = value->fact.type();
  if (type.kind != Kind::kTensor || (type.dtype != DType::kUnknown && type.shape)) return {type};
  if (value->declared && value->declared->type.shape) return *value->declared;
  unsupported("{} cannot be an output, since its type or rank is unknown; try --shape, or another layer",
              quote(value->name()));
}

}  // namespace

std::vector<std::string> choose_outputs(Model& model, std::span<const std::string> names) {
  Graph& graph = *model.graph;
  infer_facts(model);
  const Layers layers = layers_of(graph);
  std::vector<Port> chosen;
  for (const std::string& name : names) {
    for (Value* value : find_layer(layers, name)) {
      if (std::ranges::count(chosen, value, &Port::value) == 0)
        chosen.push_back({value, declaration_of(graph, value)});
    }
  }
  while (!graph.outputs().empty()) graph.remove_output(graph.outputs().size() - 1);
  for (const Port& port : chosen) graph.add_output(port.value, port.declared);
  erase_dead_code(graph);

  std::vector<std::string> removed;
  for (size_t position = graph.inputs().size(); position-- > 0;) {
    const Value* input = graph.input(position);
    if (!input->uses().empty() || input->is_output()) continue;
    if (!input->has_initializer()) removed.insert(removed.begin(), input->name());
    graph.remove_input(position);
  }
  erase_dead_code(graph);  // the defaults of those inputs
  return removed;
}

}  // namespace nnferry
