// Convolution and pooling variants in terms of simpler operators.

#include "base/text.h"
#include "opset/rules.h"
#include "opset/shared/coordinates.h"
#include "opset/shared/sliding_window.h"

namespace nnferry::opset {
namespace {

Term activated(Term x, const std::string& name, const std::vector<double>& parameters) {
  if (name.empty()) return x;
  if (name == "Relu" || name == "Sigmoid" || name == "Tanh") return x.apply(name);
  if (name == "LeakyRelu" && parameters.size() == 1) return x.apply(name, {}, {{"alpha", parameters[0]}});
  if (name == "Clip" && parameters.size() == 2)
    return x.apply(name, {x.like(parameters[0]), x.like(parameters[1])});
  if (name == "HardSigmoid" && parameters.size() == 2)
    return x.apply(name, {}, {{"alpha", parameters[0]}, {"beta", parameters[1]}});
  unsupported("the activation {} with {} parameters is not known", quote(name), parameters.size());
}

Values fused_conv(Rewrite& r) {
  Attributes attributes = r.node().attributes();
  std::erase_if(attributes, [](const Attribute& given) { return given.name.starts_with("activation"); });
  Term y = r.input(0).apply("Conv", {r.input(1), r.node().input(2)}, attributes);
  if (const std::optional<Term> addend = r.optional_input("Z")) y = y + *addend;
  return {activated(y, r.text("activation", ""), r.reals("activation_params"))};
}

Values causal_conv(Rewrite& r) {
  const Term x = r.input("input");
  const Term weights = r.input("weight");
  const int64_t dilation = r.integer("dilation");
  const int64_t kept = (weights.fixed_size(2) - 1) * dilation;
  const int64_t channels = weights.dim(0).is_constant() ? weights.fixed_size(0) : x.fixed_size(1);
  const std::optional<Term> past = r.optional_input("past_state");
  const Term history = past ? concat({*past, x}, 2) : pad_spatial_axes(x, {kept, 0});
  if (x.fact().shape && x.dim(2) == 0) return {x, history};  // Conv fails if not even one window fits
  const Term y = history.apply("Conv", {weights, r.node().input(2)},
                               {{"group", channels}, {"dilations", Ints{dilation}}});
  return {r.text("activation") == "none" ? y : y * y.apply("Sigmoid"),
          history.slice(2, -kept, kept == 0 ? 0 : INT64_MAX)};
}

Term reduce_spatial_axes(Term x, const std::string& op_type) {
  Ints axes;
  for (int64_t axis = 2; axis < x.rank(); ++axis) axes.push_back(axis);
  return x.reduce(op_type, axes);
}

Values global_average(Rewrite& r) { return {reduce_spatial_axes(r.input(0), "ReduceMean")}; }

Values global_maximum(Rewrite& r) { return {reduce_spatial_axes(r.input(0), "ReduceMax")}; }

Values global_norm(Rewrite& r) {
  const Term x = r.input(0);
  const Term wide = at_least_float(x);
  const double p = r.real("p");
  const Term sums = reduce_spatial_axes(binary("Pow", wide.apply("Abs"), p), "ReduceSum");
  return {binary("Pow", sums, 1 / p).cast(x.dtype())};
}

Term unpooled_sizes(Rewrite& r) {
  if (const std::optional<Term> stated = r.optional_input("output_shape")) return *stated;
  const Term x = r.input(0);
  SlidingWindow window(r);
  Ints factors = {1, 1};
  Ints margins = {0, 0};
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    factors.push_back(window.strides[axis]);
    margins.push_back(window.kernel[axis] - window.strides[axis] - window.pads[axis] - window.pad_end(axis));
  }
  return x.sizes() * r.term(r.ints(factors)) + r.term(r.ints(margins));
}

Values max_unpool(Rewrite& r) {
  const Term x = r.input(0);
  const Term sizes = unpooled_sizes(r);
  const Term zeros = sizes.apply("ConstantOfShape").cast(x.dtype()).reshape({-1});
  return {zeros.apply("ScatterElements", {r.input(1).reshape({-1}), x.reshape({-1})}).reshape({sizes})};
}

constexpr Decomposition kWindowDecompositions[] = {
    {"CausalConvWithState", causal_conv},  {"FusedConv", fused_conv, "com.microsoft"},
    {"GlobalAveragePool", global_average}, {"GlobalLpPool", global_norm},
    {"GlobalMaxPool", global_maximum},     {"MaxUnpool", max_unpool},
};

}  // namespace

Decompositions window_decompositions() { return kWindowDecompositions; }

}  // namespace nnferry::opset
