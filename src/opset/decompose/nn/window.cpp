// Convolution and pooling variants in terms of simpler operators.

#include "opset/rules.h"
#include "opset/shared/axes.h"
#include "opset/shared/coordinates.h"
#include "opset/shared/pooling.h"

namespace nnferry::opset {
namespace {

Values causal_conv_of(Rewrite& r, Term x, std::optional<Term> past) {
  const Term weights = r.input("weight");
  const int64_t dilation = r.integer("dilation");
  const int64_t kept = (weights.fixed_size(2) - 1) * dilation;
  const int64_t channels = weights.dim(0).is_constant() ? weights.fixed_size(0) : x.fixed_size(1);
  const Term history = past ? concat({*past, x}, 2) : pad_spatial_axes(x, {kept, 0});
  if (x.fact().shape && x.dim(2) == 0) return {x, history};  // Conv fails if not even one window fits
  const Term y = history.apply("Conv", {weights, r.node().input(2)},
                               {{"group", channels}, {"dilations", Ints{dilation}}});
  return {r.text("activation") == "none" ? y : y * y.apply("Sigmoid"),
          history.slice(2, -kept, kept == 0 ? 0 : INT64_MAX)};
}

Values causal_conv(Rewrite& r) { return causal_conv_of(r, r.input("input"), r.optional_input("past_state")); }

Values microsoft_causal_conv(Rewrite& r) {
  for (const char* name :
       {"input_channel_offset", "input_channels", "state_length", "state_update_capacity", "state_window"}) {
    if (r.flag(name)) unsupported("nnferry cannot decompose it with '{}'", name);
  }
  if (r.input("input").rank() != 3 || r.integer("state_channels_last") != -1)
    unsupported("nnferry decomposes it only for an input of rank 3, and a state in the same layout");
  const auto switched = [&](Term x) { return move_axis(x, r.flag("channels_last") ? 2 : 1, 1); };
  std::optional<Term> past = r.optional_input("past_state");
  if (past) past = switched(*past);
  Values outputs = causal_conv_of(r, switched(r.input("input")), past);
  for (Value*& output : outputs) output = switched(r.term(output));
  return outputs;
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

Values window_norm(Rewrite& r) { return {norm_by_convolution(r, window_with_pads(r))}; }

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
    {"CausalConvWithState", causal_conv},
    {"CausalConvWithState", microsoft_causal_conv, "com.microsoft"},
    {"GlobalAveragePool", global_average},
    {"GlobalLpPool", global_norm},
    {"GlobalMaxPool", global_maximum},
    {"LpPool", window_norm},
    {"MaxUnpool", max_unpool},
};

}  // namespace

Decompositions window_decompositions() { return kWindowDecompositions; }

}  // namespace nnferry::opset
