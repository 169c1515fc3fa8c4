#include "edits/dequantize/float_lstm.h"

#include "ir/traversal.h"
#include "ops/nn/recurrent.h"
#include "ops/quant/quantization.h"
#include "ops/tensor/movement.h"
#include "rewrite/patch.h"

namespace nnferry::edits {
namespace {

// In the layout of LSTM. The zero point is the input after the scale.
std::optional<Tensor> float_lstm_weights(const Node& node, size_t weights, size_t scale) {
  std::vector<Tensor> known;
  for (const size_t position : {weights, scale, scale + 1}) {
    const Value* input = node.input(position);
    if (input == nullptr || !input->fact.constant || input->fact.constant->size() == 0) return std::nullopt;
    known.push_back(*input->fact.constant);
  }
  const auto by_direction = [](const Tensor& x) { return x.reshaped({x.dim(0), 1, x.size() / x.dim(0)}); };
  return transpose(dequantize(known[0], {by_direction(known[1]), by_direction(known[2])}), {0, 2, 1});
}

bool replace_by_lstm(const Model& model, Node& node) {
  const std::optional<Tensor> w = float_lstm_weights(node, Recurrent::kWeights, Recurrent::kWeightScale);
  const std::optional<Tensor> r =
      float_lstm_weights(node, Recurrent::kRecurrence, Recurrent::kRecurrenceScale);
  if (!w || !r) return false;
  Patch patch(model, node, static_cast<int>(imported_opset(model.opsets).value_or(newest_opset())));
  Values inputs(node.inputs().begin(), node.inputs().begin() + Recurrent::kWeightScale);
  inputs[Recurrent::kWeights] = patch.constant(*w, node.input(Recurrent::kWeights)->name() + "_float");
  inputs[Recurrent::kRecurrence] = patch.constant(*r, node.input(Recurrent::kRecurrence)->name() + "_float");
  patch.replace_with(patch.op_with_outputs(node.outputs().size(), "LSTM", inputs, node.attributes()));
  return true;
}

}  // namespace

int64_t dequantize_lstms(const Model& model) {
  std::vector<Node*> nodes;
  for_each_node(*model.graph, [&](Node& node) {
    if (node.schema != nullptr && node.op_type == "DynamicQuantizeLSTM") nodes.push_back(&node);
  });
  int64_t count = 0;
  for (Node* node : nodes) count += replace_by_lstm(model, *node) ? 1 : 0;
  return count;
}

}  // namespace nnferry::edits
