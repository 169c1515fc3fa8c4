#include <limits>

#include "mxnet/to_onnx/math/formulas.h"
#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/shared/shape_checks.h"
#include "mxnet/to_onnx/shared/values.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

Value* activation(Builder& b, MxNode& n) {
  const std::string_view type =
      n.choice("act_type", {"relu", "sigmoid", "tanh", "softrelu", "softsign", "log_sigmoid", "mish"});
  const Term x(b, n.input(0));
  if (type == "relu") return x.apply("Relu");
  if (type == "sigmoid") return x.apply("Sigmoid");
  if (type == "tanh") return x.apply("Tanh");
  if (type == "log_sigmoid") return log_sigmoid(x);
  if (type == "mish") return x.apply("Mish");
  return x.apply(type == "softrelu" ? "Softplus" : "Softsign");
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

Value* leaky_relu(Builder& b, MxNode& n) {
  Value* x = n.input(0);
  const std::string_view type = n.choice(
      "act_type", {"leaky", "prelu", "rrelu", "elu", "selu", "gelu", "gelu_erf", "gelu_tanh"}, "leaky");
  const double slope = n.real("slope", 0.25);
  const double mean_slope = (n.real("lower_bound", 0.125) + n.real("upper_bound", 0.334)) / 2;
  if (type == "prelu") return prelu(b, n);
  if (type == "elu") return b.op("Elu", {x}, {{"alpha", slope}});
  if (type == "selu") return b.op("Selu", {x});
  if (type == "gelu" || type == "gelu_erf") return b.op("Gelu", {x});
  if (type == "gelu_tanh") return b.op("Gelu", {x}, {{"approximate", "tanh"}});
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

constexpr double kMinusInfinity = -std::numeric_limits<double>::infinity();

Term softmax_inside(Term is_inside, Term x, const char* op_type, int64_t axis, double outside) {
  const Term y = where(is_inside, x, x.like(kMinusInfinity)).apply(op_type, {}, {{"axis", axis}});
  return where(is_inside, y, x.like(outside));
}

// Softmax over the first `lengths` elements along the axis. The others give 0.
Term softmax_of_prefix(Term x, const char* op_type, int64_t axis, Term lengths) {
  require_rank(lengths, x.rank() - 1);
  const Term indices = indices_along(x, axis).unsqueeze(iota(x.rank() - 1 - axis, 1));
  return softmax_inside(indices < lengths.cast(DType::kInt64).unsqueeze({axis}), x, op_type, axis, 0);
}

Translate masked_softmax(const char* op_type, double outside) {
  return [=](Builder& b, MxNode& n) -> Value* {
    n.ignore({"normalize"});  // it changes the rounding only
    Term x(b, n.input(0));
    const double temperature = n.real("temperature", 1);
    if (temperature != 1) x = x / temperature;
    return softmax_inside(is_nonzero({b, n.input(1)}), x, op_type, n.integer("axis", -1), outside);
  };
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
      {"masked_log_softmax", masked_softmax("LogSoftmax", kMinusInfinity)},
      {"masked_softmax", masked_softmax("Softmax", 0)},
      {"softmax", softmax_family("Softmax", 1), expects_its_output},
      {"softmin", softmax_family("Softmax", -1), expects_its_output},
  };
}

}  // namespace nnferry::mxnet
