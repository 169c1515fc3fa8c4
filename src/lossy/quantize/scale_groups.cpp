#include "lossy/quantize/scale_groups.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "ir/op_types.h"
#include "ops/core/node_operands.h"
#include "rewrite/stored_values.h"

namespace nnferry::lossy::quant {
namespace {

bool is_gate(const Value* value) {
  return value->producer() != nullptr && is_any_of(*value->producer(), {"HardSigmoid", "Sigmoid"});
}

bool has_output_rank(const Node& node, const Value* input) {
  return input->fact.rank() && input->fact.rank() == node.output()->fact.rank();
}

// Whether it only combines the pixels of each channel of an image.
bool works_on_pixels(const Node& node) {
  if (is_any_of(node, {"AveragePool", "GlobalAveragePool", "GlobalMaxPool", "MaxPool"})) return true;
  const std::optional<Shape>& input = node.input(0)->fact.shape;
  const std::optional<Shape>& output = node.output()->fact.shape;
  if (!input || !output || input->size() < 3 || output->size() < 2) return false;
  const bool keeps_channels = (*input)[0] == (*output)[0] && (*input)[1] == (*output)[1];
  if (node.is("ReduceMean")) return keeps_channels && has_output_rank(node, node.input(0));
  return keeps_channels && is_any_of(node, {"Flatten", "Reshape", "Squeeze"});
}

// The positions of the inputs whose factors per channel, if they are the same, pass on to the node's output.
std::vector<int> passing_inputs(const Node& node) {
  if (node.outputs().size() != 1 || node.input(0) == nullptr) return {};
  if (is_rectifier(node) || is_any_of(node, {"Identity", "LeakyRelu"}) || works_on_pixels(node)) return {0};
  if (!is_any_of(node, {"Add", "Mul"})) return {};
  if (node.is("Add")) {
    const bool aligns = has_output_rank(node, node.input(0)) && has_output_rank(node, node.input(1));
    return aligns ? std::vector{0, 1} : std::vector<int>{};
  }
  const int gated = is_gate(node.input(0)) ? 1 : 0;
  return is_gate(node.input(1 - gated)) && has_output_rank(node, node.input(gated)) ? std::vector{gated}
                                                                                    : std::vector<int>{};
}

bool has_foldable_scale(const Node& node, int64_t channels) {
  const auto is_vector = [&](const Value* value) {
    return stored_constant(value) != nullptr && stored_constant(value)->shape() == Ints{channels};
  };
  return node.is("LayerNormalization") && is_vector(node.input(1)) &&
         (node.input(2) == nullptr || is_vector(node.input(2)));
}

class GroupFinder {
 public:
  GroupFinder(std::span<const Layer> layers, std::span<const Activation> activations, const ValueSet& fixed)
      : layers_(layers), activations_(activations), fixed_(fixed) {
    for (size_t index = 0; index < layers.size(); ++index) {
      if (layers[index].kind == Layer::Kind::kTable) continue;
      layer_of_[layers[index].node] = index;
      if (layers[index].bias_use.node != nullptr || layers[index].node->is("MatMul"))
        writer_of_[layers[index].biased_output()] = index;
    }
    for (size_t index = 0; index < activations.size(); ++index)
      activation_of_[activations[index].value] = index;
  }

  std::vector<ScaleGroup> run() {
    std::vector<ScaleGroup> groups;
    std::unordered_map<size_t, size_t> group_of;
    for (size_t index = 0; index < activations_.size(); ++index) {
      const Activation& activation = activations_[index];
      if (group_of.contains(index)) continue;
      if (activation.leader) {
        groups[group_of.at(*activation.leader)].activations.push_back(index);
        continue;
      }
      std::optional<ScaleGroup> folded =
          unfoldable_.contains(activation.value) ? std::nullopt : folded_group(activation);
      groups.push_back(folded ? std::move(*folded) : single_group(index));
      for (const size_t member : groups.back().activations) group_of[member] = groups.size() - 1;
    }
    return groups;
  }

 private:
  // The values that must be rescaled together, and what that takes.
  struct Region {
    const Activation& start;
    ValueSet values;
    std::vector<const Value*> pending;
    ScaleGroup group = {ScaleGroup::Method::kFolded};

    void add(const Value* value) {
      if (values.insert(value).second) pending.push_back(value);
    }
  };

  bool can_rescale(const Layer& layer, int64_t channels, const Activation& like) const {
    return !layer.shares_weights && channels == like.channels && layer.channel_axis() == like.channel_axis;
  }

  bool passes(const Node& node, Region& region) const {
    const std::vector<int> inputs = passing_inputs(node);
    if (inputs.empty() || (works_on_pixels(node) && region.start.channel_axis != 1)) return false;
    for (const int position : inputs) region.add(node.input(position));
    region.add(node.output());
    if (node.is("Clip")) region.group.ceiling = stored_constant(node.input(2))->item<float>();
    return true;
  }

  bool follow_producer(const Value& value, Region& region) const {
    if (const auto writer = writer_of_.find(&value); writer != writer_of_.end()) {
      region.group.writers.push_back(writer->second);
      return can_rescale(layers_[writer->second], layers_[writer->second].filters, region.start);
    }
    const Node* node = value.producer();
    if (node == nullptr || node->output() != &value) return false;
    if (!has_foldable_scale(*node, region.start.channels)) return passes(*node, region);
    region.group.normalizations.push_back(node);
    return region.start.channel_axis == value.fact.rank().value_or(0) - 1;
  }

  bool follow_use(const Use& use, Region& region) const {
    if (use.node->graph().parent() != nullptr) return false;
    if (use.node->is("Shape")) return true;
    if (const auto reader = layer_of_.find(use.node); reader != layer_of_.end()) {
      region.group.readers.push_back(reader->second);
      return can_rescale(layers_[reader->second], layers_[reader->second].input_channels(), region.start);
    }
    return std::ranges::count(passing_inputs(*use.node), use.position) > 0 && passes(*use.node, region);
  }

  // A Clip is exact only where its result is quantized at once, and nothing else is rescaled.
  bool saturates_in_time(const Region& region) const {
    const Node* last = region.start.value->producer();
    return std::isinf(region.group.ceiling) || (region.values.size() == 2 && last != nullptr &&
                                                last->is("Clip") && region.group.activations.size() == 1);
  }

  std::optional<ScaleGroup> folded_group(const Activation& start) {
    Region region = {start};
    region.add(start.value);
    bool is_closed = true;
    while (!region.pending.empty() && is_closed) {
      const Value* value = region.pending.back();
      region.pending.pop_back();
      is_closed = !value->is_output() && !fixed_.contains(value) && !unfoldable_.contains(value) &&
                  follow_producer(*value, region) &&
                  std::ranges::all_of(value->uses(), [&](const Use& use) { return follow_use(use, region); });
      if (activation_of_.contains(value)) region.group.activations.push_back(activation_of_.at(value));
    }
    if (!is_closed || region.group.readers.empty() || !saturates_in_time(region)) {
      unfoldable_.merge(region.values);
      return std::nullopt;
    }
    // The order of uses is arbitrary, and sums over these must be repeatable.
    std::ranges::sort(region.group.activations);
    std::ranges::sort(region.group.readers);
    return region.group;
  }

  ScaleGroup single_group(size_t index) const {
    const Activation& activation = activations_[index];
    ScaleGroup group = {.activations = {index}};
    bool only_products_read = !activation.writer && activation.integer_uses.empty();
    for (const size_t reader : activation.readers) {
      const bool fits = can_rescale(layers_[reader], layers_[reader].input_channels(), activation);
      if (fits) group.readers.push_back(reader);
      only_products_read = only_products_read && fits && layers_[reader].kind == Layer::Kind::kProduct;
    }
    if (only_products_read) group.method = ScaleGroup::Method::kMultiplied;
    return group;
  }

  std::span<const Layer> layers_;
  std::span<const Activation> activations_;
  const ValueSet& fixed_;
  std::unordered_map<const Node*, size_t> layer_of_;
  std::unordered_map<const Value*, size_t> writer_of_;
  std::unordered_map<const Value*, size_t> activation_of_;
  ValueSet unfoldable_;
};

}  // namespace

std::vector<ScaleGroup> find_scale_groups(std::span<const Layer> layers,
                                          std::span<const Activation> activations, const ValueSet& fixed) {
  return GroupFinder(layers, activations, fixed).run();
}

}  // namespace nnferry::lossy::quant
