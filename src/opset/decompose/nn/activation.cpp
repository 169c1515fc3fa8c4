#include <cmath>
#include <numbers>

#include "base/text.h"
#include "opset/shared/elementwise.h"
#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

Term positive_part(Term x) { return x.apply("Relu"); }

Values relu(Rewrite& r) { return {binary("Max", r.input(0), 0)}; }

Values leaky_relu(Rewrite& r) {
  const Term x = r.input(0);
  if (r.target().has("PRelu", x.dtype())) return {x.apply("PRelu", {x.like(r.real("alpha"))})};
  return {positive_part(x) - positive_part(-x) * r.real("alpha")};
}

Values prelu(Rewrite& r) {
  if (is_unsigned(r.input(0).dtype())) return {r.input(0)};
  const Term x = r.input(0);
  return {positive_part(x) + r.input(1) * binary("Min", x, 0)};
}

Term thresholded_relu(Rewrite& r, Term x) {
  // Only the experimental version 1 becomes the standard operator. A later one is that already.
  if (r.node().schema->version == 1 && r.target().has("ThresholdedRelu"))
    return x.apply("ThresholdedRelu", {}, {{"alpha", r.real("alpha")}});
  return where(x > r.real("alpha"), x, x.like(0));
}

Term shrink(Rewrite& r, Term input) {
  const DType real_type = bit_width(input.dtype()) < 32 ? DType::kFloat : DType::kDouble;
  const Term x = is_float(input.dtype()) ? input : input.cast(real_type);
  const double threshold = r.real("lambd"), bias = r.real("bias");
  return where(x < -threshold, x + bias, where(x > threshold, x - bias, x.like(0)));
}

Term exponential_unit(Term x, double alpha, double rate) {
  return positive_part(x) + times((positive_part(-x) * -rate).apply("Exp") - 1, alpha);
}

Term elu(Rewrite& r, Term x) { return exponential_unit(x, r.real("alpha"), 1); }
Term selu(Rewrite& r, Term x) { return x.apply("Elu", {}, {{"alpha", r.real("alpha")}}) * r.real("gamma"); }

Term celu(Rewrite& r, Term x) {
  const double alpha = r.real("alpha");
  if (alpha <= 0 || x.dtype() == DType::kDouble) return exponential_unit(x, alpha, 1 / alpha);
  return times(times(x, 1 / alpha).apply("Elu"), alpha);
}

Term sigmoid(Rewrite& /*r*/, Term x) { return 1 / (1 + (-x).apply("Exp")); }
Term hard_sigmoid(Rewrite& r, Term x) { return clipped(x * r.real("alpha") + r.real("beta"), 0, 1); }
Term softsign(Rewrite& /*r*/, Term x) { return x / (1 + x.apply("Abs")); }

Term softplus(Rewrite& /*r*/, Term x) {
  return positive_part(x) + (-x.apply("Abs")).apply("Exp").apply("Log1p");
}

Values hard_swish(Rewrite& r) {
  const Term x = r.input(0);
  return {x * x.apply("HardSigmoid", {}, {{"alpha", 1.0 / 6}, {"beta", 0.5}})};
}

Term mish(Rewrite& /*r*/, Term x) { return x * x.apply("Softplus").apply("Tanh"); }
Term swish(Rewrite& r, Term x) { return x * times(x, r.real("alpha")).apply("Sigmoid"); }

Term gelu(Rewrite& r, Term x) {
  const std::string approximation = r.text("approximate");
  if (approximation == "none") {
    // For a runtime, the half comes last, as in PyTorch's exports. Runtimes are tested on that order.
    if (r.target().profile) return x * ((x / std::numbers::sqrt2).apply("Erf") + 1) * 0.5;
    return x * 0.5 * ((x / std::numbers::sqrt2).apply("Erf") + 1);
  }
  require(approximation == "tanh", "'approximate' is {}, but must be none or tanh", quote(approximation));
  // (1 + tanh(u)) / 2 equals 1 / (1 + exp(-2u)), and the latter avoids cancellation for negative u.
  const double slope = -2 * std::sqrt(2 / std::numbers::pi);
  return x / ((x * (x * x * (0.044715 * slope) + slope)).apply("Exp") + 1);
}

Term swiglu(Rewrite& r, Term gate) {
  return gate.apply("Swish", {}, {{"alpha", r.real("alpha")}}) * widened(r.input(1));
}

Term geglu(Rewrite& r, Term gate) {
  return gate.apply("Gelu", {}, {{"approximate", r.text("approximate")}}) * widened(r.input(1));
}

Term with_bias(Rewrite& r) { return r.node().input(1) != nullptr ? r.input(0) + r.input(1) : r.input(0); }

Values biased_gelu(Rewrite& r) { return {with_bias(r).apply("Gelu")}; }
Values fast_gelu(Rewrite& r) {
  return {with_bias(r).apply("Gelu", {}, {{"approximate", std::string("tanh")}})};
}
Values quick_gelu(Rewrite& r) { return {r.input(0).apply("Swish", {}, {{"alpha", r.real("alpha")}})}; }

Term affine(Rewrite& r, Term x) { return times(x, r.real("alpha")) + r.real("beta"); }
Term scale(Rewrite& r, Term x) { return times(x, r.real("scale")); }
Term scaled_tanh(Rewrite& r, Term x) {
  return times(times(x, r.real("beta")).apply("Tanh"), r.real("alpha"));
}

Term parametric_softplus(Rewrite& r, Term x) {
  return times(times(x, r.real("beta")).apply("Softplus"), r.real("alpha"));
}

Term image_scaler(Rewrite& r, Term x) {
  const std::vector<double> biases = r.reals("bias");
  if (biases.empty()) return scale(r, x);
  return scale(r, x) + r.term(r.constant(Tensor::of({std::ssize(biases), 1, 1}, biases).cast(x.dtype())));
}

Term log_softmax(Rewrite& r, Term x) {
  const Ints axes = {r.integer("axis")};
  const Term shifted = x - x.reduce("ReduceMax", axes);
  return shifted - shifted.apply("Exp").reduce("ReduceSum", axes).apply("Log");
}

Term softmax(Rewrite& r, Term x) {
  const Ints axes = {r.integer("axis")};
  const Term weights = (x - x.reduce("ReduceMax", axes)).apply("Exp");
  return weights / weights.reduce("ReduceSum", axes);
}

Values hardmax(Rewrite& r) {
  const Term x = r.input(0);
  const int64_t axis = r.integer("axis");
  const Term winners = x.apply("ArgMax", {}, {{"axis", axis}});
  return {positions_along(x, axis).apply("Equal", {winners}).cast(x.dtype())};
}

constexpr Decomposition kActivationDecompositions[] = {
    {"Celu", in_float32_or_wider<celu>},
    {"Elu", in_float32_or_wider<elu>},
    {"GeGLU", in_float32_or_wider<geglu>},
    {"Gelu", in_float32_or_wider<gelu>},
    {"HardSigmoid", in_float32_or_wider<hard_sigmoid>},
    {"HardSwish", hard_swish},
    {"Hardmax", hardmax},
    {"LeakyRelu", leaky_relu},
    {"LogSoftmax", in_float32_or_wider<log_softmax>},
    {"Mish", in_float32_or_wider<mish>},
    {"PRelu", prelu},
    {"Relu", relu},
    {"Selu", in_float32_or_wider<selu>},
    {"Shrink", in_float32_or_wider<shrink>},
    {"Sigmoid", in_float32_or_wider<sigmoid>},
    {"Softmax", in_float32_or_wider<softmax>},
    {"Softplus", in_float32_or_wider<softplus>},
    {"Softsign", in_float32_or_wider<softsign>},
    {"SwiGLU", in_float32_or_wider<swiglu>},
    {"Swish", in_float32_or_wider<swish>},
    {"ThresholdedRelu", in_float32_or_wider<thresholded_relu>},

    {"Affine", in_float32_or_wider<affine>},
    {"ImageScaler", in_float32_or_wider<image_scaler>},
    {"ParametricSoftplus", in_float32_or_wider<parametric_softplus>},
    {"Scale", in_float32_or_wider<scale>},
    {"ScaledTanh", in_float32_or_wider<scaled_tanh>},

    {"BiasGelu", biased_gelu, "com.microsoft"},
    {"FastGelu", fast_gelu, "com.microsoft"},
    {"Gelu", biased_gelu, "com.microsoft"},
    {"QuickGelu", quick_gelu, "com.microsoft"},
};

}  // namespace

Decompositions activation_decompositions() { return kActivationDecompositions; }

}  // namespace nnferry::opset
