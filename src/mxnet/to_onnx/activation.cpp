#include <limits>
#include <numbers>

#include "mxnet/to_onnx/formulas.h"
#include "mxnet/to_onnx/idioms.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

Value* activation(Builder& b, MxNode& n) {
  const std::string_view type = n.choice("act_type", {"relu", "sigmoid", "tanh", "softrelu", "softsign"});
  if (type == "relu") return b.op("Relu", {n.input(0)});
  if (type == "sigmoid") return b.op("Sigmoid", {n.input(0)});
  if (type == "tanh") return b.op("Tanh", {n.input(0)});
  return b.op(type == "softrelu" ? "Softplus" : "Softsign", {n.input(0)});
}

// MXNet lays the slopes along axis 1, whereas ONNX aligns them with the last axis.
Value* prelu(Builder& b, MxNode& n) {
  Value* x = n.input(0);
  Value* slope = n.weight(1, unknown_shape(1));
  const Dim count = b.dim(slope, 0);
  if (count != 1) require_width(b.dim(x, std::min<int64_t>(1, b.rank(x) - 1)), count, "channels");
  if (count != 1 && b.rank(x) > 2) {
    const Ints ones(b.rank(x) - 2, 1);
    const std::optional<Tensor>& stored = slope->fact.constant;
    slope = stored ? b.constant(stored->reshaped(joined(stored->shape(), ones)), slope->name() + "/slope")
                   : b.op("Reshape", {slope, b.ints(joined({-1}, ones))});
  }
  return b.op("PRelu", {x, in_precision_of(b, slope, x)});
}

Value* gelu(Builder& b, Value* x) {
  Value* erf = b.op("Erf", {b.op("Div", {x, b.scalar_like(std::numbers::sqrt2, x)})});
  return b.op("Mul", {b.op("Mul", {x, b.op("Add", {erf, b.scalar_like(1, x)})}), b.scalar_like(0.5, x)});
}

Value* leaky_relu(Builder& b, MxNode& n) {
  Value* x = n.input(0);
  const std::string_view type =
      n.choice("act_type", {"leaky", "prelu", "rrelu", "elu", "selu", "gelu"}, "leaky");
  const double slope = n.real("slope", 0.25);
  const double mean_slope = (n.real("lower_bound", 0.125) + n.real("upper_bound", 0.334)) / 2;
  if (type == "prelu") return prelu(b, n);
  if (type == "elu") return b.op("Elu", {x}, {{"alpha", slope}});
  if (type == "selu") return b.op("Selu", {x});
  if (type == "gelu") return gelu(b, x);
  return b.op("LeakyRelu", {x}, {{"alpha", type == "rrelu" ? mean_slope : slope}});
}

Value* hard_sigmoid(Builder& b, MxNode& n) {
  return b.op("HardSigmoid", {n.input(0)}, {{"alpha", n.real("alpha", 0.2)}, {"beta", n.real("beta", 0.5)}});
}

Value* clip(Builder& b, MxNode& n) {
  Value* x = n.input(0);
  const double low = n.real("a_min");
  const double high = n.real("a_max");
  if (low > high)
    unsupported("a_min is {} and a_max is {}; nnferry translates bounds that are in order", low, high);
  return b.op("Clip", {x, b.scalar_like(low, x), b.scalar_like(high, x)});
}

// Of the first `lengths` places along the axis; the others give 0.
Term softmax_of_prefix(Term x, const char* op_type, int64_t axis, Term lengths) {
  require_rank(lengths, x.rank() - 1);
  const Term places = places_along(x, axis).unsqueeze(iota(x.rank() - 1 - axis, 1));
  const Term is_inside = places < lengths.cast(DType::kInt64).unsqueeze({axis});
  const Term masked = where(is_inside, x, x.like(-std::numeric_limits<double>::infinity()));
  const Term y = masked.apply(op_type, {}, {{"axis", axis}});
  return where(is_inside, y, x.like(0));
}

// `op_type` of sign * x / temperature.
Translate softmax_family(const char* op_type, double sign) {
  return [=](Builder& b, MxNode& n) -> Value* {
    Term x(b, n.input(0));
    const DType result = n.dtype("dtype").value_or(x.dtype());
    if (byte_width(result) > byte_width(x.dtype())) x = x.cast(result);
    const double divisor = sign * n.real("temperature", 1);
    if (divisor != 1) x = x / divisor;
    const int64_t axis = n.integer("axis", -1);
    if (!n.flag("use_length")) return x.apply(op_type, {}, {{"axis", axis}}).cast(result);
    return softmax_of_prefix(x, op_type, normalize_axis(axis, x.rank()), {b, n.input(1)}).cast(result);
  };
}

Value* softmax_activation(Builder& b, MxNode& n) {
  const bool by_channel = n.choice("mode", {"instance", "channel"}, "instance") == "channel";
  return b.op("Softmax", {n.input(0)}, {{"axis", by_channel ? 1 : -1}});
}

}  // namespace

Translations activation_translations() {
  return {
      {"Activation", activation, expects_its_output},
      {"LeakyReLU", leaky_relu, expects_its_output, data_then_weights},
      {"SoftmaxActivation", softmax_activation, expects_its_output},
      {"clip", clip, expects_its_output},
      {"hard_sigmoid", hard_sigmoid, expects_its_output},
      {"log_softmax", softmax_family("LogSoftmax", 1), expects_its_output},
      {"softmax", softmax_family("Softmax", 1), expects_its_output},
      {"softmin", softmax_family("Softmax", -1), expects_its_output},
  };
}

}  // namespace nnferry::mxnet
