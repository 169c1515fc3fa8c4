#include "edits/dequantize/real_values.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "ir/op_types.h"
#include "ops/core/scalar_formulas.h"
#include "ops/traits/query.h"

namespace nnferry::edits {
namespace {

// Beyond this many nodes back, the quantized value is converted where it is.
constexpr int kMaxNodesBack = 32;

Value* as_float32(Builder& b, Value* value) {
  if (value->fact.dtype == DType::kFloat) return value;
  return b.op("Cast", {value}, {{"to", static_cast<int>(DType::kFloat)}});
}

Value* scaled(Builder& b, Value* value, const Tensor& scale) {
  return is_all(scale, 1) ? value : b.op("Mul", {value, b.constant(scale)});
}

Value* shifted_and_scaled(Builder& b, Value* steps, const Scaling& scaling) {
  if (!is_all(scaling.zero_point, 0)) steps = b.op("Sub", {steps, b.constant(scaling.zero_point)});
  return scaled(b, steps, scaling.scale);
}

// Whether the node's result holds only values of this input, or interpolates between them. Scaling each of
// those inputs then scales the result.
bool keeps_scale_of(const Node& node, size_t position) {
  if (is_any_of(node, {"Clip", "Concat", "Max", "Min"})) return true;
  if (node.is("Where")) return position > 0;
  if (node.is("Pad")) return node.input(2) != nullptr && (position == 0 || position == 2);
  return position == 0 &&
         (is_any_of(node, {"Identity", "MaxPool", "ReduceMax", "ReduceMin", "Resize", "Split"}) ||
          has_class(node, OpClass::kReshape) || has_class(node, OpClass::kRearranges) ||
          has_class(node, OpClass::kGather));
}

// Whether the value has been clipped to that range already, and only moved since.
bool is_clipped_to(const Value* value, float lowest, float highest) {
  for (int step = 0; step < kMaxNodesBack && value->producer() != nullptr; ++step) {
    const Node& node = *value->producer();
    if (node.is("Clip")) {
      const auto is_within = [&](const Value* bound) {
        if (bound == nullptr || !bound->fact.constant) return false;
        const auto number = bound->fact.constant->item<float>();
        return number >= lowest && number <= highest;
      };
      return is_within(node.input(1)) && is_within(node.input(2));
    }
    if (!keeps_scale_of(node, 0) || is_any_of(node, {"Concat", "Max", "Min", "Pad", "Resize"})) return false;
    value = node.input(0);
  }
  return false;
}

std::pair<float, float> range_of_steps(DType type) {
  if (is_integer(type)) {
    const IntegerRange range(type);
    return {static_cast<float>(range.lowest), static_cast<float>(range.highest)};
  }
  const Tensor huge = Tensor::scalar(std::numeric_limits<float>::max());
  const auto highest = huge.cast(type, /*saturate=*/true).item<float>();
  return {-highest, highest};
}

// Quantizing also clips, and quantizers rely on that: they remove a Relu or Relu6 that the range implies.
Value* clipped(Builder& b, Value* x, const Scaling& scaling, DType type) {
  const auto real_of = [&](float step) {
    const auto from_zero = [&](float zero_point, float /*unused*/) { return step - zero_point; };
    return times(combine(scaling.zero_point, scaling.zero_point, from_zero), scaling.scale);
  };
  const auto [first_step, last_step] = range_of_steps(type);
  const Tensor lowest = real_of(first_step);
  const Tensor highest = real_of(last_step);
  if (!is_per_tensor(scaling))
    return b.op("Min", {b.op("Max", {x, b.constant(lowest)}), b.constant(highest)});
  if (is_clipped_to(x, lowest.item<float>(), highest.item<float>())) return x;
  if (b.opset() < 11)
    return b.op("Clip", {x}, {{"min", lowest.item<double>()}, {"max", highest.item<double>()}});
  return b.op("Clip", {x, b.constant(lowest), b.constant(highest)});
}

// For a value that was quantized with one scaling and is read with another.
Value* rescaled(Builder& b, Value* real, const Scaling& own, const Scaling& wanted) {
  if (is_same_scaling(own, wanted)) return real;
  Value* steps = is_all(own.scale, 1) ? real : b.op("Div", {real, b.constant(own.scale)});
  if (identical(own.zero_point, wanted.zero_point)) return scaled(b, steps, wanted.scale);
  return shifted_and_scaled(b, b.op("Add", {steps, b.constant(own.zero_point)}), wanted);
}

// Weights that were trained for quantization are meant to be rounded.
Value* rounded_weights(Builder& b, const Node& quantizer, const Scaling& wanted) {
  const std::optional<Scaling> own = scaling_of(quantizer);
  const Value& weights = *quantizer.input(0);
  if (!own || !weights.fact.constant) return nullptr;
  const Tensor steps = quantize(*weights.fact.constant, *own, Builder::dtype(quantizer.output()));
  return b.constant(dequantize(steps, wanted), weights.name());
}

}  // namespace

bool is_integer_product(const Node& node) { return is_any_of(node, {"ConvInteger", "MatMulInteger"}); }

void RealValues::add_quantizer(Builder& b, const Node& node) {
  const std::optional<Scaling> scaling = scaling_of(node);
  Value* x = node.input(0);
  if (!scaling || x->fact.constant || node.output() == nullptr) return;
  Value* real = clipped(b, as_float32(b, x), *scaling, Builder::dtype(node.output()));
  const DType precision = is_float(x->fact.dtype) ? x->fact.dtype : DType::kFloat;
  unrounded_[node.output()] = {mark(b, real, {node.output()->name(), scaling, precision}), *scaling};
}

void RealValues::add_dynamic_quantizer(Builder& b, const Node& node) {
  unrounded_[node.output()] = {mark(b, node.input(0), {node.output()->name()}),
                               {Tensor::scalar(1.0F), Tensor::scalar(0.0F)}};
}

Value* RealValues::mark(Builder& b, Value* real, RoundingPoint point) {
  Value* marked = b.op("Identity", {real});
  points_[marked->name()] = std::move(point);
  return marked;
}

Value* RealValues::find(Builder& b, Value* quantized, const Scaling& scaling, int depth) {
  for (const Known& known : known_[quantized]) {
    if (known.graph == &b.graph() && is_same_scaling(known.scaling, scaling)) return known.real;
  }
  Value* real = nullptr;
  if (const auto unrounded = unrounded_.find(quantized); unrounded != unrounded_.end()) {
    real = rescaled(b, unrounded->second.real, unrounded->second.scaling, scaling);
  } else if (const std::optional<Tensor>& weights = quantized->fact.constant) {
    real = b.constant(dequantize(*weights, scaling), quantized->name() + "_float");
  } else if (quantized->producer() != nullptr && depth < kMaxNodesBack) {
    real = through_producer(b, quantized, scaling, depth + 1);
  }
  if (real == nullptr) real = shifted_and_scaled(b, as_float32(b, quantized), scaling);
  known_[quantized].push_back({&b.graph(), scaling, real});
  return real;
}

Value* RealValues::through_producer(Builder& b, Value* quantized, const Scaling& scaling, int depth) {
  const Node& node = *quantized->producer();
  if (node.is("QuantizeLinear")) return rounded_weights(b, node, scaling);
  if (quantized->fact.dtype == DType::kInt32 && is_all(scaling.zero_point, 0)) {
    if (is_integer_product(node)) return through_product(b, node, scaling.scale, depth);
    if (node.is("Add")) {
      const Scaling none = {Tensor::scalar(1.0F), scaling.zero_point};
      Value* left = find(b, node.input(0), none, depth);
      return scaled(b, b.op("Add", {left, find(b, node.input(1), none, depth)}), scaling.scale);
    }
  }
  const bool is_movement = keeps_scale_of(node, 0) || keeps_scale_of(node, 1);
  const bool keeps_order = is_per_tensor(scaling) && scaling.scale.item<float>() > 0;
  return is_movement && keeps_order ? through_movement(b, quantized, scaling, depth) : nullptr;
}

Value* RealValues::through_movement(Builder& b, Value* quantized, const Scaling& scaling, int depth) {
  const Node& node = *quantized->producer();
  Values inputs(node.inputs().begin(), node.inputs().end());
  for (size_t position = 0; position < inputs.size(); ++position) {
    if (inputs[position] != nullptr && keeps_scale_of(node, position))
      inputs[position] = find(b, inputs[position], scaling, depth);
  }
  const Values outputs = b.op_with_outputs(node.outputs().size(), node.op_type, inputs, node.attributes());
  for (size_t position = 0; node.is("Split") && position < outputs.size(); ++position)
    known_[node.output(position)].push_back({&b.graph(), scaling, outputs[position]});
  return outputs[std::ranges::find(node.outputs(), quantized) - node.outputs().begin()];
}

// The scale goes into the weights if it is one number, or one for each column of a matrix.
Value* RealValues::through_product(Builder& b, const Node& node, const Tensor& scale, int depth) {
  const bool is_convolution = node.is("ConvInteger");
  const std::optional<Scaling> left = scaling_from(nullptr, node.input(2), 2);
  std::optional<Scaling> right =
      scaling_from(nullptr, node.input(3), is_convolution ? Builder::rank(node.input(1)) : 1);
  if (!left || !right) return nullptr;
  const bool is_by_column = !is_convolution && scale.rank() == 1 && node.input(1)->fact.rank() > 1;
  const bool joins_weights = scale.rank() == 0 || is_by_column;
  if (joins_weights) right->scale = scale;
  Value* x = find(b, node.input(0), *left, depth);
  Value* product =
      b.op(is_convolution ? "Conv" : "MatMul", {x, find(b, node.input(1), *right, depth)}, node.attributes());
  return joins_weights ? product : scaled(b, product, scale);
}

}  // namespace nnferry::edits
