#include <algorithm>
#include <cmath>
#include <limits>

#include "mxnet/from_onnx/onnx_node.h"
#include "mxnet/from_onnx/shaping.h"

namespace nnferry::mxnet::from_onnx {
namespace {

Syms real_unary(const OnnxNode& n, const char* op) { return {n.real_sym(0).apply(op)}; }
Syms unary(const OnnxNode& n, const char* op) { return {n.sym(0).apply(op)}; }
Syms identity(const OnnxNode& n, const char*) { return {n.sym(0)}; }
Syms activation(const OnnxNode& n, const char* kind) {
  return {n.real_sym(0).apply("Activation", {{"act_type", kind}})};
}

Syms relu(const OnnxNode& n, const char*) {
  return is_float(n.dtype(0)) ? activation(n, "relu") : unary(n, "relu");
}

// MXNet's abs rounds integers through float32.
Sym magnitude(const Sym& x) {
  if (is_unsigned(x.dtype)) return x;
  return is_float(x.dtype) ? x.apply("abs") : x.with("broadcast_maximum", x.apply("negative"));
}

Syms absolute(const OnnxNode& n, const char*) { return {magnitude(n.sym(0))}; }

Syms leaky(const OnnxNode& n, const char* kind) {
  return {n.real_sym(0).apply("LeakyReLU", {{"act_type", kind}, {"slope", n.real("alpha")}})};
}

Syms selu(const OnnxNode& n, const char*) {
  return {leaky(n, "elu")[0].with("_mul_scalar", n.real("gamma"))};
}

Syms hard_sigmoid(const OnnxNode& n, const char*) {
  return {n.real_sym(0).apply("hard_sigmoid", {{"alpha", n.real("alpha")}, {"beta", n.real("beta")}})};
}

// MXNet's PReLU takes only one slope per index of axis 1. Other slopes are written out as arithmetic.
Syms prelu(const OnnxNode& n, const char*) {
  const Sym x = n.real_sym(0);
  const Shape slope = concatenate(Shape(n.rank(0) - n.rank(1), 1), n.shape(1));
  if (n.input(1).constant && slope.size() >= 2 && slope[1] == n.shape(0)[1] && slope[1] == product(slope)) {
    const Sym gamma =
        n.builder().constant(n.constant(1).reshaped({fixed(slope[1])}), n.node().input(1)->name());
    return {x.apply("LeakyReLU", {{"act_type", "prelu"}}, {gamma})};
  }
  require_rank_within(n.shape(0));
  return {
      x.apply("relu").with("broadcast_add", x.with("_minimum_scalar", 0).with("broadcast_mul", n.sym(1)))};
}

// Of any number of inputs, from left to right.
Syms combine(const OnnxNode& n, const char* op) {
  Sym y = n.sym(0);
  for (size_t position = 1; position < n.input_count(); ++position) {
    if (n.shape(position) != n.shape(0) && product(n.shape(position)) != 1)
      require_rank_within(n.result_shape());
    y = y.with(op, n.sym(position).cast(y.dtype));
  }
  return {y};
}

Syms mean(const OnnxNode& n, const char*) {
  return {combine(n, "broadcast_add")[0].with("_div_scalar", static_cast<double>(n.input_count()))};
}

Syms power(const OnnxNode& n, const char* op) {
  if (is_float(n.dtype(0))) return combine(n, op);
  require_rank_within(n.result_shape());
  return {n.sym(0).cast(DType::kDouble).with(op, n.sym(1).cast(DType::kDouble)).cast(n.result_type())};
}

// MXNet's remainder takes the divisor's sign, and is 0 for a divisor of 0.
Syms modulo(const OnnxNode& n, const char* op) {
  if (!n.flag("fmod")) return combine(n, op);
  require_rank_within(n.result_shape());
  const Sym divisor = magnitude(n.sym(1));
  const Sym y = magnitude(n.sym(0)).with(op, divisor).with("broadcast_mul", n.sym(0).apply("sign"));
  return {is_float(y.dtype) ? y.with("broadcast_div", divisor.apply("sign")) : y};
}

// MXNet's comparisons return 0 and 1 in the operands' type.
Syms compare(const OnnxNode& n, const char* op) { return {combine(n, op)[0].cast(n.result_type())}; }

double largest_finite(DType type) {
  if (type == DType::kFloat16) return 65504;
  return type == DType::kDouble ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
}

Syms clip(const OnnxNode& n, const char*) {
  Sym x = n.sym(0);
  // MXNet parses the bounds of `clip` inexactly, and the largest float as infinity, so only small integers
  // are safe.
  const auto is_plain = [&](const char* bound) {
    if (!n.has(bound) || n.run_time(bound)) return false;
    return std::abs(n.real(bound)) <= 65536 && std::trunc(n.real(bound)) == n.real(bound);
  };
  if (x.dtype == DType::kFloat && is_plain("min") && is_plain("max") && n.real("min") <= n.real("max"))
    return {x.apply("clip", {{"a_min", n.real("min")}, {"a_max", n.real("max")}})};
  // An absent bound is the largest finite value, so it still clips an infinity.
  const auto limit = [&](size_t position, const char* op, double sign) {
    if (n.has_input(position)) {
      x = x.with(op, n.sym(position));
    } else if (is_float(x.dtype)) {
      x = x.with(op, n.builder().constant(Tensor::scalar(sign * largest_finite(n.dtype(0))).cast(x.dtype)));
    }
  };
  limit(1, "broadcast_maximum", -1);
  limit(2, "broadcast_minimum", 1);
  return {x};
}

Syms where(const OnnxNode& n, const char*) {
  Syms operands;
  for (size_t position = 0; position < 3; ++position)
    operands.push_back(expanded(n.sym(position), n.shape(position), n.result_shape()));
  return {n.builder().op("where", operands, {}, n.result_type())};
}

Syms cast(const OnnxNode& n, const char*) {
  const Sym x = n.sym(0);
  const DType to = n.node().output()->fact.dtype;
  if (to == DType::kBool) return {x.with("broadcast_not_equal", x.apply("zeros_like")).cast(n.result_type())};
  return {x.cast(to == DType::kFloat16 ? to : n.result_type()).cast(n.result_type())};
}

Syms dropout(const OnnxNode& n, const char*) {
  if (n.flag("training_mode") && n.real("ratio", 0.5) != 0) unsupported("it is in training mode");
  return {n.sym(0), n.sym(0).apply("ones_like").cast(DType::kFloat)};
}

constexpr Translation kElementwiseTranslations[] = {
    {"Abs", absolute},
    {"Acos", real_unary, "arccos"},
    {"Acosh", real_unary, "arccosh"},
    {"Add", combine, "broadcast_add"},
    {"And", combine, "broadcast_logical_and"},
    {"Asin", real_unary, "arcsin"},
    {"Asinh", real_unary, "arcsinh"},
    {"Atan", real_unary, "arctan"},
    {"Atanh", real_unary, "arctanh"},
    {"Cast", cast},
    {"CastLike", cast},
    {"Ceil", real_unary, "ceil"},
    {"Clip", clip},
    {"Cos", real_unary, "cos"},
    {"Cosh", real_unary, "cosh"},
    {"Div", combine, "broadcast_div"},
    {"Dropout", dropout},
    {"Elu", leaky, "elu"},
    {"Equal", compare, "broadcast_equal"},
    {"Erf", real_unary, "erf"},
    {"Exp", real_unary, "exp"},
    {"Floor", real_unary, "floor"},
    {"Greater", compare, "broadcast_greater"},
    {"GreaterOrEqual", compare, "broadcast_greater_equal"},
    {"HardSigmoid", hard_sigmoid},
    {"Identity", identity},
    {"LeakyRelu", leaky, "leaky"},
    {"Less", compare, "broadcast_lesser"},
    {"LessOrEqual", compare, "broadcast_lesser_equal"},
    {"Log", real_unary, "log"},
    {"Max", combine, "broadcast_maximum"},
    {"Mean", mean},
    {"Min", combine, "broadcast_minimum"},
    {"Mod", modulo, "broadcast_mod"},
    {"Mul", combine, "broadcast_mul"},
    {"Neg", unary, "negative"},
    {"Not", unary, "logical_not"},
    {"Or", combine, "broadcast_logical_or"},
    {"PRelu", prelu},
    {"Pow", power, "broadcast_power"},
    {"Reciprocal", real_unary, "reciprocal"},
    {"Relu", relu},
    {"Selu", selu},
    {"Sigmoid", activation, "sigmoid"},
    {"Sign", unary, "sign"},
    {"Sin", real_unary, "sin"},
    {"Sinh", real_unary, "sinh"},
    {"Softplus", activation, "softrelu"},
    {"Softsign", activation, "softsign"},
    {"Sqrt", real_unary, "sqrt"},
    {"Sub", combine, "broadcast_sub"},
    {"Sum", combine, "broadcast_add"},
    {"Tan", real_unary, "tan"},
    {"Tanh", activation, "tanh"},
    {"Where", where},
    {"Xor", combine, "broadcast_logical_xor"},
};

}  // namespace

Translations elementwise_translations() { return kElementwiseTranslations; }

}  // namespace nnferry::mxnet::from_onnx
