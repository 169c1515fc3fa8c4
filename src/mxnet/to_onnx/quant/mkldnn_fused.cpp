// MKL-DNN's fused operators. Each holds the float operators that it replaces in a subgraph.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "mxnet/to_onnx/quant/int8.h"
#include "mxnet/to_onnx/shared/subgraphs.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {
namespace {

std::vector<const SymbolNode*> parts_of(const SymbolNode& node) {
  std::vector<const SymbolNode*> parts;
  for (const SymbolNode& part : subgraph_of(node, 0).nodes) {
    if (!part.is_variable()) parts.push_back(&part);
  }
  require(!parts.empty(), "its subgraph has no operator; it needs those that were fused");
  return parts;
}

std::vector<float> stored(MxNode& n, size_t position, const Shape& shape) {
  const Value* weight = n.weight(position, shape);
  if (!weight->fact.constant)
    unsupported("{} is not a stored weight; save it in the .params file", quote(weight->name()));
  return weight->fact.constant->as<float>().copy();
}

// Float weights that MXNet quantizes when it loads them.
struct FloatLayer {
  Ints shape;
  std::vector<float> weight;
  std::vector<float> bias;         // empty if there is none
  int64_t channels_per_group = 1;  // 1 also if there are no groups

  static FloatLayer read(MxNode& n, bool has_bias) {
    const Shape& shape = Builder::shape(n.input(1));
    FloatLayer layer = {.weight = stored(n, 1, shape)};
    layer.shape = *constant_sizes(shape);
    require(shape.size() >= 2 && !layer.weight.empty(),
            "its weight has shape {}; it needs a matrix or a kernel", to_string(shape));
    if (has_bias) layer.bias = stored(n, 2, {shape[0]});
    return layer;
  }

  std::span<float> row(int64_t channel) {
    const size_t length = weight.size() / shape[0];
    return std::span(weight).subspan(channel * length, length);
  }

  // Its four weights are the node's inputs from `first` on.
  void fold_batch_norm(MxNode& n, const SymbolNode& part, size_t first) {
    AttributeReader attributes(part);
    const bool has_gamma = !attributes.flag("fix_gamma", true);
    const double epsilon = attributes.real("eps", 1e-3);
    const std::vector<float> gamma = stored(n, first, {shape[0]});
    const std::vector<float> beta = stored(n, first + 1, {shape[0]});
    const std::vector<float> mean = stored(n, first + 2, {shape[0]});
    const std::vector<float> variance = stored(n, first + 3, {shape[0]});
    bias.resize(shape[0]);
    for (int64_t channel = 0; channel < shape[0]; ++channel) {
      const auto factor =
          static_cast<float>((has_gamma ? gamma[channel] : 1) / std::sqrt(variance[channel] + epsilon));
      for (float& value : row(channel)) value *= factor;
      bias[channel] = beta[channel] + factor * (bias[channel] - mean[channel]);
    }
  }
};

float largest_magnitude(std::span<const float> values) {
  float largest = 0;
  for (const float value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

template <class T>
T nearest_step(float steps) {
  const float limit = sizeof(T) == 1 ? 127 : 2e9F;
  return static_cast<T>(std::fmin(std::fmax(std::nearbyint(steps), -limit - 1), limit));
}

Value* dequantized_rows(Builder& b, const Tensor& steps, const std::vector<float>& sizes) {
  Value* zeros = b.constant(Tensor::zeros(steps.dtype(), {std::ssize(sizes)}));
  return b.op("DequantizeLinear", {b.constant(steps), b.constant(Tensor::vector(sizes)), zeros},
              {{"axis", 0}});
}

// Quantizes the weights per output channel. If the data's scale is constant, the bias is quantized to int32;
// otherwise it stays float.
Values per_channel_operands(Builder& b, FloatLayer& layer, const Quantized& x) {
  const std::optional<Tensor> data_step = x.step().fact().constant;
  std::vector<int8_t> weight;
  std::vector<int32_t> bias;
  std::vector<float> scales;
  std::vector<float> weight_steps;
  std::vector<float> bias_steps;
  for (int64_t channel = 0; channel < layer.shape[0]; ++channel) {
    const float largest = largest_magnitude(layer.row(channel));
    float scale = largest > 0 ? static_cast<float>(levels_of(DType::kInt8)) / largest : 0x1p31F;
    if (data_step && !layer.bias.empty()) {
      const auto step = data_step->item<float>();
      // Tiny weights get a coarser step, so that the bias fits in int32.
      if (layer.bias[channel] != 0) scale = std::min(scale, 0x1p30F * step / std::abs(layer.bias[channel]));
      bias_steps.push_back(step / scale);
      bias.push_back(nearest_step<int32_t>(layer.bias[channel] / bias_steps.back()));
    }
    scales.push_back(scale);
    // This reproduces a quirk of MXNet: it quantizes with the scale at the group's index, but dequantizes
    // with the scale at the channel's index.
    const float applied = scales[channel / layer.channels_per_group];
    for (const float value : layer.row(channel)) weight.push_back(nearest_step<int8_t>(value * applied));
    weight_steps.push_back(1 / scale);
  }
  Values operands = {x.real(), dequantized_rows(b, Tensor::of(layer.shape, std::move(weight)), weight_steps)};
  if (layer.bias.empty()) return operands;
  operands.push_back(data_step ? dequantized_rows(b, Tensor::vector(std::move(bias)), bias_steps)
                               : b.constant(Tensor::vector(layer.bias)));
  return operands;
}

Quantized per_tensor_weight(Builder& b, const FloatLayer& layer) {
  const float largest = largest_magnitude(layer.weight);
  const float scale = largest > 0 ? static_cast<float>(levels_of(DType::kInt8)) / largest : 0;
  std::vector<int8_t> steps;
  for (const float value : layer.weight) steps.push_back(nearest_step<int8_t>(value * scale));
  return {{b, b.constant(Tensor::of(layer.shape, std::move(steps)))}, Range::between(b, -largest, largest)};
}

// Unsigned where the last operator gives no negative values.
DType output_type_after(const SymbolNode& last) {
  const std::string_view kind =
      last.op == "Activation" ? AttributeReader(last).text("act_type").value_or("") : last.op;
  constexpr std::string_view kNeverNegative[] = {"abs",     "clip",     "exp",  "relu",
                                                 "sigmoid", "softrelu", "sqrt", "square"};
  return std::ranges::count(kNeverNegative, kind) > 0 ? DType::kUint8 : DType::kInt8;
}

bool is_sum(const SymbolNode* part) { return part->op == "elemwise_add" || part->op == "_npi_add"; }

bool has_float_output(MxNode& n) {
  const bool is_typed = !n.choice("enabled_float_output", {"float32"}, "").empty();
  return n.flag("enable_float_output") || is_typed;
}

// MXNet writes a fused sum in the type of its addend, whatever type the output has.
Term within_type_of_addend(MxNode& n, Term y, const Range& range, DType output, DType addend) {
  if (output == addend) return y;
  if (output == DType::kInt8) {
    n.note("a fused sum with a uint8 addend keeps its negative values; MXNet 1.9 loses them");
    return y;
  }
  n.note("a fused sum with an int8 addend saturates at half its calibrated range, as in MXNet 1.9");
  return y.apply("Clip", {y.like(0), range.step(levels_of(output)) * whole_levels_of(addend)});
}

// Its inputs are the data, the weights, any addend, and the ranges of the data and the addend.
NodeOutputs quantized_convolution(Builder& b, MxNode& n) {
  const std::vector<const SymbolNode*> parts = parts_of(n.node());
  SymbolNode convolution = *parts[0];
  require(convolution.op == "Convolution", "its subgraph starts with {}; it needs a Convolution",
          quote(convolution.op));
  FloatLayer layer = FloatLayer::read(n, !AttributeReader(convolution).flag("no_bias"));
  size_t addend = layer.bias.empty() ? 2 : 3;
  std::span after = std::span(parts).subspan(1);
  if (!after.empty() && after[0]->op == "BatchNorm") {
    layer.fold_batch_norm(n, *after[0], addend);
    convolution.attributes["no_bias"] = "False";
    addend += 4;
    after = after.subspan(1);
  }
  const size_t ranges = addend + (std::ranges::any_of(after, is_sum) ? 1 : 0);
  const Quantized x = Quantized::read(b, n, 0, ranges);
  const auto computed = [&](const Values& operands) {
    Term y(b, translate_part(b, n, convolution, operands));
    for (const SymbolNode* part : after) {
      y = is_sum(part) ? y + Quantized::read(b, n, addend, ranges + 2).real()
                       : Term(b, translate_part(b, n, *part, {y}));
    }
    return y;
  };

  const std::optional<Range> range = Range::calibrated(b, n);
  const bool is_float_output = has_float_output(n);
  if (range || is_float_output) {
    const int64_t groups = AttributeReader(convolution).positive("num_group", 1);
    if (groups > 1 && groups < layer.shape[0]) {
      layer.channels_per_group = layer.shape[0] / groups;
      n.note(
          "grouped int8 convolutions keep MXNet's mismatched weight scales; the float model is more "
          "accurate");
    }
    Term y = computed(per_channel_operands(b, layer, x));
    if (is_float_output) return {y};
    const DType dtype = output_type_after(*parts.back());
    if (ranges > addend) y = within_type_of_addend(n, y, *range, dtype, b.dtype(n.input(addend)));
    return Quantized::from(y, *range, dtype).outputs("output_min", "output_max");
  }
  const Quantized weight = per_tensor_weight(b, layer);
  Values operands = {x.real(), weight.real()};
  if (!layer.bias.empty()) operands.push_back(b.constant(Tensor::vector(layer.bias)));
  return Quantized::product(computed(operands), x, weight).outputs("output_min", "output_max");
}

// A fully connected layer or a product of attention. Its inputs are the operands, and then their ranges.
NodeOutputs quantized_product(Builder& b, MxNode& n) {
  const auto count =
      static_cast<size_t>(std::ranges::count_if(subgraph_of(n.node(), 0).nodes, &SymbolNode::is_variable));
  std::vector<Quantized> factors = {Quantized::read(b, n, 0, count)};
  const bool is_per_channel = n.flag("channel_wise_quantize");
  Values operands;
  if (is_per_channel) {
    FloatLayer layer = FloatLayer::read(n, count > 2);
    operands = per_channel_operands(b, layer, factors[0]);
  } else {
    while (factors.size() < count)
      factors.push_back(Quantized::read(b, n, factors.size(), count + 2 * factors.size()));
    for (const Quantized& factor : factors) operands.push_back(factor.real());
  }
  const Term y(b, translate_subgraph(b, n, 0, operands).front());

  const std::optional<Range> range = Range::calibrated(b, n);
  if (has_float_output(n)) return {y};
  if (range) return Quantized::from(y, *range, output_type_after(*parts_of(n.node()).back())).outputs();
  if (is_per_channel || parts_of(n.node()).front()->op != "FullyConnected" || count < 2)
    unsupported("it has neither a calibrated range nor a float output; calibrate the model in MXNet");
  return Quantized::product(y, factors[0], factors[1]).outputs();
}

Translate fused(NodeOutputs (*quantized)(Builder&, MxNode&)) {
  return [quantized](Builder& b, MxNode& n) -> NodeOutputs {
    const size_t results = subgraph_of(n.node(), 0).heads.size();
    if (results != 1) unsupported("its subgraph has {} outputs; save the graph without fusing it", results);
    // These attributes only repeat what the subgraph says.
    n.ignore({"with_bn", "with_act", "with_relu", "with_sum", "with_postsum_act", "with_postsum_relu",
              "with_eltwise", "heads"});
    if (n.flag("quantized")) return quantized(b, n);
    n.ignore({"enable_float_output", "min_calib_range", "max_calib_range"});
    return translate_subgraph(b, n, 0, n.inputs()).front();
  };
}

Fact fused_expects(BackwardQuery& node) {
  return expected_by_part(*parts_of(node.attributes.node()).front(), node);
}

// An addend may be an input of the graph.
Role fused_role(const SymbolNode&, size_t position) { return position == 1 ? Role::kWeight : Role::kData; }

}  // namespace

Translations mkldnn_fused_translations() {
  return {
      {"_sg_mkldnn_conv", fused(quantized_convolution), fused_expects, fused_role},
      {"_sg_mkldnn_fully_connected", fused(quantized_product), fused_expects, fused_role},
      {"_sg_mkldnn_selfatt_qk", fused(quantized_product)},
      {"_sg_mkldnn_selfatt_valatt", fused(quantized_product)},
  };
}

}  // namespace nnferry::mxnet
