#include "half/input_layers.h"

#include <algorithm>

#include "half/operators.h"
#include "ir/traversal.h"
#include "verify/dataflow.h"

namespace nnferry::half {
namespace {

// The operands whose magnitude carries over to the outputs.
Values sources_of(const Node& node) {
  if (is_any_of(node, {"Shape", "Size"})) return {};
  Values operands = dependencies_of(node);
  if (is_any_of(node, {"Gather", "GatherElements", "GatherND"}) && !operands.empty()) operands.resize(1);
  std::erase_if(operands, [](const Value* operand) { return operand->fact.dtype == DType::kBool; });
  return operands;
}

bool is_bounded(const Node& node) {
  return is_any_of(node, {"Softmax", "Sigmoid", "Tanh", "LayerNormalization", "RMSNormalization",
                          "InstanceNormalization", "GroupNormalization"});
}

}  // namespace

std::vector<const Node*> nodes_on_raw_inputs(const Model& model) {
  const Values inputs = model.graph->required_inputs();
  ValueSet raw(inputs.begin(), inputs.end());
  ValueSet past_a_layer;
  std::vector<const Node*> found;
  for_each_node(*model.graph, [&](const Node& node) {
    const Values sources = sources_of(node);
    const auto reads = [&](const ValueSet& values) {
      return std::ranges::any_of(sources, [&](const Value* source) { return values.contains(source); });
    };
    const bool is_past_a_layer = is_layer(node) || reads(past_a_layer);
    if (is_past_a_layer) past_a_layer.insert(node.outputs().begin(), node.outputs().end());
    if (!reads(raw)) return;
    found.push_back(&node);
    // A skip connection carries an input around the first layer, up to where its range ends.
    if (!is_layer(node) && !(is_past_a_layer && is_bounded(node)))
      raw.insert(node.outputs().begin(), node.outputs().end());
    for (const Graph* body : node.subgraphs()) {
      for (const Port& port : body->inputs()) raw.insert(port.value);
    }
  });
  return found;
}

}  // namespace nnferry::half
