#include "lossy/quantize/writer.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "ir/clone.h"
#include "ir/traversal.h"
#include "rewrite/cut.h"
#include "rewrite/dead_code.h"
#include "rewrite/stored_values.h"

namespace nnferry::lossy::quant {
namespace {

// `values` has equally many entries for each factor, one after another.
std::vector<float> divided(std::vector<float> values, std::span<const float> factors) {
  for (size_t i = 0; i < values.size() && !factors.empty(); ++i)
    values[i] /= factors[i / (values.size() / factors.size())];
  return values;
}

bool is_mean_of_image(const Node& node) {
  if (!node.is("ReduceMean") || node.input(0)->fact.rank() != 4) return false;
  const Shape& image = *node.input(0)->fact.shape;
  return node.output()->fact.shape == Shape{image[0], image[1], 1, 1};
}

class Writer {
 public:
  Writer(const Model& model, const Recipe& recipe, const Selection& selection)
      : recipe_(recipe),
        selection_(selection),
        result_(clone(model)),
        graph_(*result_.graph),
        values_(values_by_name(graph_)),
        scalings_(recipe.layers.size()) {}

  Model run() {
    for (size_t group = 0; group < recipe_.groups.size(); ++group)
      write_group(recipe_.groups[group], recipe_.factors[group]);
    for (size_t index = 0; index < recipe_.layers.size(); ++index) write_layer(index);
    if (recipe_.scheme.quantizes_results) write_means_as_pooling();
    for (const auto& [original, rounded] : renamed_) hand_over_name(*original, *rounded);
    resolve_operators(result_);
    sort_nodes(graph_);
    erase_dead_code(graph_);
    return std::move(result_);
  }

 private:
  struct Scaling {
    std::span<const float> input;   // the factors by which its input's channels were divided
    std::span<const float> output;  // those by which its filters must be
    float input_step = 0;           // if its input is quantized
  };

  Value* copy_of(const Value* value) const { return values_.at(value->name()); }
  Node& copy_of(const Node* node) const { return *copy_of(node->output())->producer(); }

  Value* constant(const std::string& name, Tensor tensor) {
    Value* value = graph_.add_value(graph_.fresh_name(name));
    graph_.set_initializer(value, StoredTensor{std::move(tensor)});
    return value;
  }

  Value* add(const std::string& op_type, const std::string& name, const Values& inputs,
             Attributes attributes = {}) {
    Node& node = graph_.add_node(op_type);
    node.set_inputs(inputs);
    for (Attribute& attribute : attributes) node.add_attribute(std::move(attribute));
    node.name = graph_.fresh_name(name);
    return node.add_output(node.name);
  }

  void hand_over_name(Value& from, Value& to) {
    const std::string name = from.name();
    from.rename(graph_.fresh_name(name + "_float"));
    to.rename(name);
  }

  void write_group(const ScaleGroup& group, std::span<const float> factors) {
    if (std::ranges::none_of(group.activations,
                             [&](size_t index) -> bool { return selection_.activations[index]; }))
      return;
    const bool is_folded = group.method == ScaleGroup::Method::kFolded;
    for (const size_t reader : group.readers) {
      if (is_folded || selection_.layers[reader]) scalings_[reader].input = factors;
    }
    for (const size_t writer : group.writers) scalings_[writer].output = factors;
    for (const Node* normalization : group.normalizations) {
      for (const size_t position : {1, 2}) {
        const Value* vector = normalization->input(position);
        if (vector == nullptr || factors.empty()) continue;
        const Tensor scaled = Tensor::vector(divided(stored_constant(vector)->as<float>().copy(), factors));
        copy_of(normalization).set_input(position, constant(vector->name() + "_scaled", scaled));
      }
    }
    for (const size_t index : group.activations) {
      if (selection_.activations[index])
        write_activation(index, is_folded ? std::span<const float>() : factors, std::isfinite(group.ceiling));
    }
  }

  void write_activation(size_t index, std::span<const float> factors, bool stands_for_clip) {
    const Activation& activation = recipe_.activations[index];
    const ActivationGrid& grid = recipe_.grids[index];
    Value* original = copy_of(activation.value);
    const std::string& name = original->name();
    // Its uses move first, so that the quantizer is not among them.
    Value* rounded = add("DequantizeLinear", name + "_dequantized", {});
    if (activation.writer || stands_for_clip) {
      original->replace_uses_with(rounded);
      renamed_.emplace_back(original, rounded);
    }
    for (const Use& use : activation.integer_uses) copy_of(use.node).set_input(use.position, rounded);
    for (const size_t reader : activation.readers) {
      if (!selection_.layers[reader]) continue;
      copy_of(recipe_.layers[reader].node).set_input(0, rounded);
      scalings_[reader].input_step = grid.scale;
    }
    Value* input = original;
    if (!factors.empty()) {
      const Tensor inverses = Tensor::vector(divided(std::vector<float>(factors.size(), 1), factors));
      input = add("Mul", name + "_smoothed", {original, constant(name + "_smoothing", inverses)});
    }
    Value* scale = constant(name + "_scale", Tensor::scalar(grid.scale));
    Value* zero_point =
        constant(name + "_zero_point", Tensor::scalar(grid.zero_point).cast(recipe_.scheme.activation_type));
    rounded->producer()->set_inputs(
        {add("QuantizeLinear", name + "_quantized", {input, scale, zero_point}), scale, zero_point});
  }

  // ONNX Runtime has an integer kernel only for the pooling.
  void write_means_as_pooling() {
    for (size_t index = 0; index < recipe_.activations.size(); ++index) {
      const Node* original = recipe_.activations[index].value->producer();
      if (!selection_.activations[index] || original == nullptr || !is_mean_of_image(*original)) continue;
      Node& mean = copy_of(original);
      const Node* source = mean.input(0)->producer();
      if (source == nullptr || source->op_type != "DequantizeLinear") continue;
      Value* pooled = add("GlobalAveragePool", mean.output()->name() + "_pooled", {mean.input(0)});
      pooled->producer()->name = mean.name;
      mean.output()->replace_uses_with(pooled);
      renamed_.emplace_back(mean.output(), pooled);
    }
  }

  void write_layer(size_t index) {
    const Layer& layer = recipe_.layers[index];
    const Scaling& scaling = scalings_[index];
    const RoundedWeights* rounded = recipe_.weights_of(index, selection_.layers[index]);
    if (rounded != nullptr && layer.kind == Layer::Kind::kTable) {
      write_table(layer, *rounded);
    } else if (rounded != nullptr) {
      write_rounded(layer, *rounded, scaling);
    } else if (!scaling.input.empty() || !scaling.output.empty()) {
      const Tensor weights =
          in_node_layout(layer, divided(scaled_matrix(layer, scaling.input), scaling.output), layer.channels);
      copy_of(layer.node).set_input(1, constant(layer.stored->name() + "_scaled", weights));
      set_float_bias(layer, divided(layer.bias, scaling.output));
    }
  }

  // The integers and their parameters, stored once for all layers that share them.
  Values stored_weights(const Layer& layer, const RoundedWeights& weights, const Tensor& scales) {
    const std::string& name = layer.stored->name();
    const auto key =
        std::tuple(layer.stored, layer.kind, layer.filters_first, weights.filter_axis, weights.format.bits);
    Values& operands = stored_[key];
    if (!operands.empty()) return operands;
    operands = {constant(name + "_quantized", weights.integers), constant(name + "_scale", scales)};
    // ONNX Runtime fuses a product per channel only if it is given zero points.
    if (weights.zero_points || weights.format.block_size == 0)
      operands.push_back(constant(name + "_zero_point",
                                  weights.zero_points.value_or(Tensor::zeros(DType::kInt8, scales.shape()))));
    return operands;
  }

  // Rows are picked before they are dequantized, so the table never exists in float.
  void write_table(const Layer& layer, const RoundedWeights& weights) {
    Values operands = stored_weights(layer, weights, weights.scales);
    Node& gather = copy_of(layer.node);
    Value* rows = gather.output();
    operands[0] = add("Gather", rows->name() + "_quantized", {operands[0], gather.input(1)});
    operands[0]->producer()->name = gather.name;
    const std::optional<int64_t> rank = layer.node->output()->fact.rank();
    Value* floats =
        add("DequantizeLinear", rows->name() + "_dequantized", operands, {{"axis", rank.value_or(0) - 1}});
    rows->replace_uses_with(floats);
    renamed_.emplace_back(rows, floats);
  }

  void write_rounded(const Layer& layer, const RoundedWeights& weights, const Scaling& scaling) {
    const std::vector<float> scales = divided(weights.scales.as<float>().copy(), scaling.output);
    Attributes attributes = {{"axis", weights.filter_axis}};
    if (weights.format.block_size > 0)
      attributes = {{"axis", 1 - weights.filter_axis}, {"block_size", weights.format.block_size}};
    const Values operands = stored_weights(layer, weights, Tensor::of(weights.scales.shape(), scales));
    copy_of(layer.node)
        .set_input(1, add("DequantizeLinear", layer.stored->name() + "_dequantized", operands, attributes));

    const std::vector<float> bias = divided(weights.bias, scaling.output);
    const bool takes_integers =
        recipe_.scheme.has_integer_bias && scaling.input_step > 0 && layer.bias_use.node == layer.node;
    if (!takes_integers || !set_integer_bias(layer, bias, scales, scaling.input_step))
      set_float_bias(layer, bias, rank_of_bias(layer));
  }

  void set_float_bias(const Layer& layer, std::vector<float> bias, int64_t rank = 1) {
    if (layer.bias_use.node == nullptr) return;
    Ints shape(rank, 1);
    shape.back() = std::ssize(bias);
    copy_of(layer.bias_use.node)
        .set_input(layer.bias_use.position,
                   constant(layer.stored->name() + "_bias", Tensor::of(shape, std::move(bias))));
  }

  // With a vector as its bias, ONNX Runtime turns a MatMul of fixed shapes into Reshape and Gemm, in float.
  static int64_t rank_of_bias(const Layer& layer) {
    const int64_t rank = layer.node->output()->fact.rank().value_or(1);
    return layer.node->is("MatMul") && rank > 2 ? rank : 1;
  }

  // In the unit of the layer's sums. False if it does not fit.
  bool set_integer_bias(const Layer& layer, const std::vector<float>& bias, std::vector<float> scales,
                        float input_step) {
    std::vector<int32_t> integers;
    for (size_t filter = 0; filter < bias.size(); ++filter) {
      scales[filter] *= input_step;
      const double steps = std::round(double{bias[filter]} / scales[filter]);
      if (!(std::abs(steps) < 0.75 * INT32_MAX)) return false;
      integers.push_back(static_cast<int32_t>(steps));
    }
    const std::string name = layer.stored->name() + "_bias";
    const Values operands = {constant(name + "_quantized", Tensor::vector(std::move(integers))),
                             constant(name + "_scale", Tensor::vector(std::move(scales)))};
    copy_of(layer.node).set_input(2, add("DequantizeLinear", name, operands, {{"axis", 0}}));
    return true;
  }

  const Recipe& recipe_;
  const Selection& selection_;
  Model result_;
  Graph& graph_;
  const std::unordered_map<std::string, Value*> values_;
  std::vector<Scaling> scalings_;                   // of each layer
  std::vector<std::pair<Value*, Value*>> renamed_;  // a value, and the one that takes its name in the end
  std::map<std::tuple<const Value*, Layer::Kind, bool, int64_t, int>, Values> stored_;
};

}  // namespace

Model write_quantized(const Model& model, const Recipe& recipe, const Selection& selection) {
  return Writer(model, recipe, selection).run();
}

}  // namespace nnferry::lossy::quant
