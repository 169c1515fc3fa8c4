#include "lossy/float16/input_layers.h"

#include <algorithm>

#include "ir/traversal.h"
#include "lossy/float16/operators.h"
#include "ops/traits/query.h"
#include "verify/outputs/dataflow.h"

namespace nnferry::lossy {
namespace {

// The operands whose magnitude carries over to the outputs.
Values sources_of(const Node& node) {
  if (has_class(node, OpClass::kReadsOnlyShape)) return {};
  Values operands = dependencies_of(node);
  if (has_class(node, OpClass::kGather) && !operands.empty()) operands.resize(1);
  std::erase_if(operands, [](const Value* operand) { return operand->fact.dtype == DType::kBool; });
  return operands;
}

bool is_bounded(const Node& node) {
  return is_standard(node, OpClass::kNormalization) || is_any_of(node, {"Softmax", "Sigmoid", "Tanh"});
}

// Whether it is a layer's bias or normalization, exported as a separate node. It may remove a large offset.
bool completes_layer(const Node& node, const ValueSet& sums) {
  if (!is_any_of(node, {"Add", "BatchNormalization", "Div", "Mul", "Reshape", "Sub", "Transpose"}))
    return false;
  const Values operands = floats_among(node.inputs());
  const auto is_sum = [&](const Value* operand) { return sums.contains(operand); };
  return std::ranges::any_of(operands, is_sum) && std::ranges::all_of(operands, [&](const Value* operand) {
           return is_sum(operand) || operand->fact.constant || operand->has_initializer();
         });
}

}  // namespace

std::vector<const Node*> nodes_on_raw_inputs(const Model& model) {
  const Values inputs = model.graph->required_inputs();
  ValueSet raw(inputs.begin(), inputs.end());
  ValueSet past_a_layer;
  ValueSet first_sums;
  std::vector<const Node*> found;
  for_each_node(*model.graph, [&](const Node& node) {
    const Values sources = sources_of(node);
    const auto reads = [&](const ValueSet& values) {
      return std::ranges::any_of(sources, [&](const Value* source) { return values.contains(source); });
    };
    const bool is_past_a_layer = is_layer(node) || reads(past_a_layer);
    if (is_past_a_layer) past_a_layer.insert(node.outputs().begin(), node.outputs().end());
    const bool completes = completes_layer(node, first_sums);
    if (completes || (is_layer(node) && reads(raw))) first_sums.insert(node.output());
    if (completes || reads(raw)) found.push_back(&node);
    if (!reads(raw)) return;
    // A skip connection carries an input around the first layer, until an operator with a bounded output.
    if (!is_layer(node) && !(is_past_a_layer && is_bounded(node)))
      raw.insert(node.outputs().begin(), node.outputs().end());
    for (const Graph* body : node.subgraphs()) {
      for (const Port& port : body->inputs()) raw.insert(port.value);
    }
  });
  return found;
}

}  // namespace nnferry::lossy
