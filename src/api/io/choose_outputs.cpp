#include "api/io/choose_outputs.h"

#include <algorithm>
#include <map>

#include "analysis/inference.h"
#include "base/near_names.h"
#include "base/text.h"
#include "ir/traversal.h"
#include "rewrite/cut.h"

namespace nnferry {
namespace {

using Layers = std::map<std::string, Values>;

// If a value and a node share a name, the value wins.
Layers layers_of(const Graph& graph) {
  Layers layers;
  for (const Node& node : graph.nodes()) {
    for (Value* output : node.outputs()) {
      if (output != nullptr && !node.name.empty()) layers[node.name].push_back(output);
    }
  }
  for (const auto& [name, value] : values_by_name(graph)) layers[name] = {value};
  return layers;
}

[[noreturn]] void fail_to_find(const Graph& graph, const Layers& layers, const std::string& name,
                               Option option) {
  for_each_node(graph, [&](const Node& node) {
    for (const Graph* body : node.subgraphs()) {
      require(!layers_of(*body).contains(name),
              "{} names {}, which lies inside {}; cut before or after that node", option, quote(name),
              node.label());
    }
  });
  std::vector<std::string> names;
  for (const auto& layer : layers) names.push_back(layer.first);
  const std::string suggestion = suggest_names(name, names);
  fail("{} names {}, which is no value or node of the graph; {}", option, quote(name),
       suggestion.empty() ? "convert the model to .onnxtxt to see the names" : suggestion);
}

// An input or output must state its type and rank.
Declaration declaration_of(const Value* value) {
  for (const std::vector<Port>* ports : {&value->graph().inputs(), &value->graph().outputs()}) {
    const auto port = std::ranges::find(*ports, value, &Port::value);
    if (port != ports->end()) return port->declared;
  }
  const Type type = value->fact.type();
  const bool is_container = type.kind != Kind::kTensor && type.kind != Kind::kUnknown;
  if (is_container || (type.dtype != DType::kUnknown && type.shape)) return {type};
  if (value->declared && value->declared->type.shape) return *value->declared;
  unsupported("the model cannot be cut at {}, since its type or rank is unknown; try {}, or another layer",
              quote(value->name()), Option::kShape);
}

}  // namespace

Values find_values(const Graph& graph, std::span<const std::string> names, Option option) {
  const Layers layers = layers_of(graph);
  Values found;
  for (const std::string& name : names) {
    if (!layers.contains(name)) fail_to_find(graph, layers, name, option);
    for (Value* value : layers.at(name)) {
      if (std::ranges::count(found, value) == 0) found.push_back(value);
    }
  }
  return found;
}

std::vector<Port> ports_for(const Values& values) {
  std::vector<Port> ports;
  for (Value* value : values) ports.push_back({value, declaration_of(value)});
  return ports;
}

std::vector<std::string> choose_outputs(Model& model, std::span<const std::string> names) {
  infer_facts(model);
  set_outputs(*model.graph, ports_for(find_values(*model.graph, names, Option::kOutputs)));
  return erase_unneeded(model);
}

}  // namespace nnferry
