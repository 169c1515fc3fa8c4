#include "lossy/quantize/activations.h"

#include <algorithm>
#include <unordered_map>

#include "ir/op_types.h"
#include "ir/traversal.h"
#include "ops/core/node_operands.h"
#include "ops/traits/query.h"
#include "rewrite/recognize/recognize.h"

namespace nnferry::lossy::quant {
namespace {

// Beyond these, the function is within a thousandth of its limit.
constexpr float kFlatGelu = 3.6F;
constexpr float kFlatSigmoid = 7;
constexpr float kFlatSwish = 9;
constexpr float kFlatTanh = 3.8F;

const Value* after_rectifier(const Value* value) {
  const Node* user = sole_user(*value);
  return user != nullptr && is_rectifier(*user) && &user->graph() == &value->graph() ? user->output() : value;
}

bool only_selects(const Node& node) {
  if (node.is("Resize")) return NodeOperands(node).text("mode") == "nearest";
  return has_class(node, OpClass::kReshape) || is_any_of(node, {"MaxPool", "Slice", "Split", "Transpose"});
}

bool has_integer_kernel(const Node& node) {
  return only_selects(node) || is_any_of(node, {"Add", "AveragePool", "Concat", "GlobalAveragePool"});
}

bool is_swish_input(const Value& value) {
  if (value.uses().size() != 2) return false;
  const Node* gate = value.uses()[0].node;
  const Node* product = value.uses()[1].node;
  if (gate->is("Mul")) std::swap(gate, product);
  return gate->is("Sigmoid") && product->is("Mul") && sole_user(*gate->output()) == product;
}

bool is_gelu_input(const Value& value) {
  return std::ranges::any_of(value.uses(), [&](const Use& use) {
    // The input's last use is the last or the second last node of the formula.
    for (const Node* last : {static_cast<const Node*>(use.node), sole_user(*use.node->output())}) {
      const std::optional<GeluMatch> gelu =
          last != nullptr ? match_gelu(*last, stored_constant) : std::nullopt;
      const auto is_inside = [&](const Use& other) {
        return std::ranges::count(gelu->nodes, other.node) > 0;
      };
      if (gelu && gelu->input == &value && std::ranges::all_of(value.uses(), is_inside)) return true;
    }
    return false;
  });
}

std::pair<float, float> relevant_interval(const Value& value) {
  if (value.is_output()) return {-INFINITY, INFINITY};
  if (is_swish_input(value)) return {-kFlatSwish, INFINITY};
  const Node* user = sole_user(value);
  if (user == nullptr) return {is_gelu_input(value) ? -kFlatGelu : -INFINITY, INFINITY};
  if (user->is("Gelu")) return {-kFlatGelu, INFINITY};
  if (user->is("HardSwish")) return {-3, INFINITY};
  if (user->is("Tanh")) return {-kFlatTanh, kFlatTanh};
  if (user->is("Sigmoid") && !user->output()->is_output()) return {-INFINITY, kFlatSigmoid};
  const NodeOperands op(*user);
  if (!user->is("HardSigmoid") || op.real("alpha") <= 0) return {-INFINITY, INFINITY};
  return {std::min(0.0, -op.real("beta") / op.real("alpha")),
          std::max(0.0, (1 - op.real("beta")) / op.real("alpha"))};
}

using ByValue = std::unordered_map<const Value*, Activation>;

ByValue activations_of(std::span<const Layer> layers, const Scheme& scheme) {
  ByValue found;
  for (size_t index = 0; index < layers.size(); ++index) {
    const Layer& layer = layers[index];
    if (layer.kind == Layer::Kind::kTable) continue;
    const Activation input = {layer.input(), layer.channel_axis(), layer.input_channels()};
    found.try_emplace(input.value, input).first->second.readers.push_back(index);
    if (layer.kind != Layer::Kind::kConvolution || !scheme.quantizes_results) continue;
    const Value* result = after_rectifier(layer.biased_output());
    found.emplace(result,
                  Activation{.value = result, .channel_axis = 1, .channels = layer.filters, .writer = index});
  }
  return found;
}

void link_rectified_sums(std::vector<Activation>& activations) {
  std::unordered_map<const Value*, size_t> positions;
  for (size_t index = 0; index < activations.size(); ++index) positions[activations[index].value] = index;
  for (Activation& activation : activations) {
    const Node* sum = activation.writer ? sole_user(*activation.value) : nullptr;
    if (sum == nullptr || !sum->is("Add") || after_rectifier(sum->output()) == sum->output()) continue;
    const auto other = positions.find(sum->input(sum->input(0) == activation.value ? 1 : 0));
    if (other == positions.end() || other->first->fact.rank() != activation.value->fact.rank()) continue;
    const Activation& addend = activations[other->second];
    if (!addend.leader && addend.channels == activation.channels && addend.channel_axis == 1)
      activation.rectified_with = other->second;
  }
}

}  // namespace

bool is_rectifier(const Node& node) {
  if (!node.is("Clip")) return node.is("Relu");
  const Tensor* low = stored_constant(node.input(1));
  const Tensor* high = stored_constant(node.input(2));
  return low != nullptr && low->item<float>() == 0 && high != nullptr && high->item<float>() > 0;
}

std::vector<Activation> find_activations(const Graph& graph, std::span<const Layer> layers,
                                         const Scheme& scheme) {
  if (!scheme.quantizes_activations()) return {};
  const ByValue by_value = activations_of(layers, scheme);
  std::vector<Activation> found;
  std::unordered_map<const Value*, size_t> leaders;  // of each value that holds only rounded numbers
  const auto add = [&](const Value* value) {
    if (!by_value.contains(value)) return;
    Activation& activation = found.emplace_back(by_value.at(value));
    if (leaders.contains(value)) activation.leader = leaders.at(value);
    if (activation.writer) {
      leaders[value] = found.size() - 1;
      std::tie(activation.lowest_relevant, activation.highest_relevant) = relevant_interval(*value);
    } else if (layers[activation.readers.front()].kind == Layer::Kind::kConvolution) {
      for (const Use& use : value->uses()) {
        if (has_integer_kernel(*use.node) && by_value.contains(after_rectifier(use.node->output())))
          activation.integer_uses.push_back(use);
      }
    }
  };
  for (const Port& port : graph.inputs()) add(port.value);
  for (const Value* constant : graph.initializers()) {
    if (!constant->is_input()) add(constant);
  }
  for (const Node& node : graph.nodes()) {
    for (const Value* output : node.outputs()) {
      if (leaders.contains(node.input(0)) && only_selects(node)) leaders[output] = leaders.at(node.input(0));
      add(output);
    }
  }
  link_rectified_sums(found);
  return found;
}

}  // namespace nnferry::lossy::quant
