// Each quantized operator is its float operator between DequantizeLinear and QuantizeLinear.

#include <optional>
#include <string>
#include <vector>

#include "mxnet/to_onnx/quant/int8.h"
#include "mxnet/to_onnx/shared/subgraphs.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {
namespace {

// These operators list no names for their outputs.
NodeOutputs unnamed(const Quantized& y) { return numbered({y.steps, y.range.least, y.range.most}); }

SymbolNode as_float_node(SymbolNode node, const std::string& op) {
  node.op = op;
  node.attributes.erase("min_calib_range");
  node.attributes.erase("max_calib_range");
  return node;
}

Term as_float(Builder& b, MxNode& n, const std::string& op, const Values& inputs) {
  const SymbolNode float_node = as_float_node(n.node(), op);
  // The float operator checks them instead.
  for (const auto& attribute : float_node.attributes) n.ignore({attribute.first});
  return {b, translate_part(b, n, float_node, inputs)};
}

DType read_output_type(MxNode& n) {
  const std::string_view choice = n.choice("out_type", {"auto", "int8", "uint8"}, "int8");
  const bool is_never_negative = n.has("max_calib_range") && n.real("min_calib_range", -1) >= 0;
  return choice == "uint8" || (choice == "auto" && is_never_negative) ? DType::kUint8 : DType::kInt8;
}

Range as_stated_for(DType dtype, const Range& range) {
  return dtype == DType::kInt8 ? Range::around_zero(range.magnitude()) : range;
}

NodeOutputs quantize(Builder& b, MxNode& n) {
  const DType dtype =
      n.choice("out_type", {"int8", "uint8"}, "uint8") == "int8" ? DType::kInt8 : DType::kUint8;
  const Range range = as_stated_for(dtype, Range::read(b, n, 1));
  return unnamed({to_steps({b, n.input(0)}, range.step(whole_levels_of(dtype)), dtype), range});
}

NodeOutputs quantize_v2(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const DType dtype = read_output_type(n);
  const std::optional<Range> calibrated = Range::calibrated(b, n);
  if (x.dtype() == DType::kInt8 || x.dtype() == DType::kUint8) {
    const double most = levels_of(x.dtype());
    return unnamed({x, calibrated.value_or(Range::between(b, x.dtype() == DType::kInt8 ? -most : 0, most))});
  }
  return unnamed(Quantized::from(x, as_stated_for(dtype, calibrated ? *calibrated : Range::of(x)), dtype));
}

Value* dequantize(Builder& b, MxNode& n) {
  n.choice("out_type", {"float32"}, "float32");
  return Quantized::read(b, n, 0, 1).real();
}

NodeOutputs requantize(Builder& b, MxNode& n) {
  const Term x = Quantized::read(b, n, 0, 1).real();
  const DType dtype = read_output_type(n);
  const std::optional<Range> calibrated = Range::calibrated(b, n);
  Range range = Range::around_zero((calibrated ? *calibrated : Range::of(x)).magnitude());
  if (dtype == DType::kUint8) range.least = Range::between(b, 0, 0).least;
  return unnamed({to_steps(x, range.step(whole_levels_of(dtype)), dtype), range});
}

Translate keeping_range(const std::string& op) {
  return [op](Builder& b, MxNode& n) {
    if (op == "Activation") n.choice("act_type", {"relu"});
    const Quantized x = Quantized::read(b, n, 0, 1);
    // Averages of integers often end in exactly .5. They round as in MXNet only if computed exactly, so no
    // scale is applied.
    const Term step = n.text("pool_type") == "avg" ? x.range.most.like(1) : x.step();
    const Term y = as_float(b, n, op, {from_steps(x.steps, step)});
    return Quantized{to_steps(y, step, x.steps.dtype()), x.range}.outputs();
  };
}

// All operands come first, and then their ranges.
std::vector<Quantized> read_operands(Builder& b, MxNode& n, size_t count) {
  std::vector<Quantized> operands;
  for (size_t position = 0; position < count; ++position)
    operands.push_back(Quantized::read(b, n, position, count + 2 * position));
  return operands;
}

Values reals(const std::vector<Quantized>& operands) {
  Values values;
  for (const Quantized& operand : operands) values.push_back(operand.real());
  return values;
}

Translate layer(const std::string& op) {
  return [op](Builder& b, MxNode& n) {
    const std::vector<Quantized> operands = read_operands(b, n, n.flag("no_bias") ? 2 : 3);
    if (op == "Convolution" && operands[0].steps.dtype() == DType::kUint8) {
      n.note(
          "_contrib_quantized_conv scales its result and bias as the float layer needs; MXNet 1.9 does not "
          "for uint8 data, so its answers differ");
    }
    return Quantized::product(as_float(b, n, op, reals(operands)), operands[0], operands[1]).outputs();
  };
}

NodeOutputs concatenation(Builder& b, MxNode& n) {
  const std::vector<Quantized> operands = read_operands(b, n, n.positive("num_args"));
  Range range = Range::between(b, 0, 0);
  DType dtype = DType::kUint8;
  for (const Quantized& operand : operands) {
    range = {range.least.apply("Min", {operand.range.least}), range.most.apply("Max", {operand.range.most})};
    if (operand.steps.dtype() == DType::kInt8) dtype = DType::kInt8;
  }
  return Quantized::from(as_float(b, n, "Concat", reals(operands)), range, dtype).outputs();
}

NodeOutputs add(Builder& b, MxNode& n) {
  std::vector<Quantized> operands = read_operands(b, n, 2);
  const bool is_mixed = operands[0].steps.dtype() != operands[1].steps.dtype();
  const DType dtype = is_mixed ? DType::kInt8 : operands[0].steps.dtype();
  std::optional<Range> range = Range::calibrated(b, n);
  if (!range) {
    if (is_mixed)
      n.note("an uncalibrated sum of int8 and uint8 adds both; MXNet 1.9 loses the uint8 operand");
    const Term left = operands[0].range.magnitude();
    range = Range::around_zero(left + operands[1].range.magnitude());
    return Quantized::from({b, b.op("Add", reals(operands))}, *range, DType::kInt32).outputs();
  }
  for (Quantized& operand : operands) {
    if (operand.steps.dtype() != dtype) operand = Quantized::from(operand.real(), *range, dtype);
  }
  return Quantized::from({b, b.op("Add", reals(operands))}, *range, dtype).outputs();
}

NodeOutputs multiply(Builder& b, MxNode& n) {
  const std::vector<Quantized> operands = read_operands(b, n, 2);
  const Term product(b, b.op("Mul", reals(operands)));
  const std::optional<Range> range = Range::calibrated(b, n);
  if (n.flag("enable_float_output")) return {product};
  if (!range) return Quantized::product(product, operands[0], operands[1]).outputs();
  // This kernel truncates, where the others round.
  const Term steps = product / range->step(levels_of(DType::kInt8));
  return Quantized{steps.apply("Clip", {steps.like(-128), steps.like(127)}).cast(DType::kInt8), *range}
      .outputs();
}

NodeOutputs quantized_embedding(Builder& b, MxNode& n) {
  const Quantized table = Quantized::read(b, n, 1, 2);
  return Quantized{as_float(b, n, "Embedding", {n.input(0), table.steps}), table.range}.outputs();
}

NodeOutputs quantized_batch_norm(Builder& b, MxNode& n) {
  const std::optional<Range> range = Range::calibrated(b, n);
  require(range.has_value(), "it has no calibrated range; MXNet needs min_calib_range and max_calib_range");
  const Values inputs = {Quantized::read(b, n, 0, 5).real(), n.input(1), n.input(2), n.input(3), n.input(4)};
  SymbolNode float_node = as_float_node(n.node(), "BatchNorm");
  for (const auto& attribute : float_node.attributes) n.ignore({attribute.first});
  float_node.attributes["fix_gamma"] = "False";  // the quantized kernel always applies gamma
  return Quantized::from({b, translate_part(b, n, float_node, inputs)}, *range, DType::kInt8).outputs();
}

template <const char* kOp>
Fact expects_as(BackwardQuery& node) {
  return expected_by_part(as_float_node(node.attributes.node(), kOp), node);
}

constexpr char kConvolution[] = "Convolution";
constexpr char kEmbedding[] = "Embedding";
constexpr char kFullyConnected[] = "FullyConnected";
constexpr char kPooling[] = "Pooling";

}  // namespace

Translations quantized_translations() {
  return {
      {"_contrib_dequantize", dequantize, expects_its_shape},
      {"_contrib_quantize", quantize, expects_its_shape},
      {"_contrib_quantize_v2", quantize_v2, expects_its_shape},
      {"_contrib_quantized_act", keeping_range("Activation"), expects_its_shape},
      {"_contrib_quantized_batch_norm", quantized_batch_norm, expects_its_shape},
      {"_contrib_quantized_concat", concatenation},
      {"_contrib_quantized_conv", layer(kConvolution), expects_as<kConvolution>, data_then_weights},
      {"_contrib_quantized_elemwise_add", add, expects_its_shape},
      {"_contrib_quantized_elemwise_mul", multiply, expects_its_shape},
      {"_contrib_quantized_embedding", quantized_embedding, expects_as<kEmbedding>, data_then_weights},
      {"_contrib_quantized_flatten", keeping_range("Flatten")},
      {"_contrib_quantized_fully_connected", layer(kFullyConnected), expects_as<kFullyConnected>,
       data_then_weights},
      {"_contrib_quantized_pooling", keeping_range(kPooling), expects_as<kPooling>},
      {"_contrib_requantize", requantize, expects_its_shape},
  };
}

}  // namespace nnferry::mxnet
