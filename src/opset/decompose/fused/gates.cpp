// com.microsoft's fusions of a bias, a gate or a residual with the operator before them.

#include "opset/rules.h"
#include "opset/shared/axes.h"
#include "opset/shared/elementwise.h"

namespace nnferry::opset {
namespace {

Term with_silu(Term x) { return x * x.apply("Sigmoid"); }

Term bias_add(Rewrite& r, Term x) { return x + widened(r.input("bias")) + widened(r.input("skip")); }

Term bias_split_gelu(Rewrite& r, Term x) {
  const Term sum = x + widened(r.input("bias"));
  const Term half = r.input("bias").size(0) / 2;
  return sum.slice(-1, 0, half) * sum.slice(-1, half, INT64_MAX).apply("Gelu");
}

Term gemm_fast_gelu(Rewrite& r, Term x) {
  Term y = x.apply("MatMul", {widened(r.input("W"))});
  if (r.has("bias")) y = y + widened(r.input("bias"));
  return y.apply("Gelu", {}, {{"approximate", "tanh"}});
}

Values gated_add(Rewrite& r) {
  Term gate = r.input("gate");
  if (r.has("gate_weight")) gate = gate.apply("MatMul", {r.input("gate_weight")}).apply("Sigmoid");
  return {r.input("X") + r.input("Y") * gate};
}

Term gated_rms_norm(Rewrite& r, Term x) {
  const Term scale = widened(r.input("scale"));
  const Term runs = x.reshape({-1, scale.size(0)});
  const Term normalized = runs.apply("RMSNormalization", {scale}, {{"epsilon", r.real("epsilon")}});
  const Term gate = widened(r.input("gate"));
  return normalized.reshape({x.sizes()}) *
         (r.text("activation") == "sigmoid" ? gate.apply("Sigmoid") : with_silu(gate));
}

Values linear_attention_gate(Rewrite& r) {
  const Term a = r.input("a");
  const Term decay = (widened(a) + r.input("dt_bias")).apply("Softplus") * r.input("decay_scale");
  Values outputs = {decay.cast(a.dtype())};
  if (r.wants(1)) outputs.push_back(r.input("b").apply("Sigmoid"));
  return outputs;
}

Values group_norm(Rewrite& r) {
  const DType type = r.input("X").dtype();
  const int64_t channels = r.flag("channels_last") ? 3 : 1;
  const Ints pixel_axes = channels == 3 ? Ints{-3, -2} : Ints{-2, -1};
  Term sum = widened(r.input("X"));
  if (r.has("skip")) {
    const Term skip = widened(r.input("skip"));
    sum = sum + (skip.rank() == 2 ? skip.unsqueeze(pixel_axes) : skip);
  }
  if (r.has("bias")) sum = sum + widened(r.input("bias")).unsqueeze(pixel_axes);
  Term y = move_axis(sum, channels, 1)
               .apply("GroupNormalization", {widened(r.input("gamma")), widened(r.input("beta"))},
                      {{"num_groups", r.integer("groups")}, {"epsilon", r.real("epsilon")}});
  if (r.flag("activation")) y = with_silu(y);
  Values outputs = {move_axis(y, 1, channels).cast(type)};
  if (r.wants(1)) outputs.push_back(sum.cast(type));
  return outputs;
}

constexpr Decomposition kGatesDecompositions[] = {
    {"BiasAdd", in_float32_or_wider<bias_add>, "com.microsoft"},
    {"BiasSplitGelu", in_float32_or_wider<bias_split_gelu>, "com.microsoft"},
    {"GatedAdd", gated_add, "com.microsoft"},
    {"GatedRMSNorm", in_float32_or_wider<gated_rms_norm>, "com.microsoft"},
    {"GemmFastGelu", in_float32_or_wider<gemm_fast_gelu>, "com.microsoft"},
    {"GroupNorm", group_norm, "com.microsoft"},
    {"LinearAttentionGate", linear_attention_gate, "com.microsoft"},
    {"SkipGroupNorm", group_norm, "com.microsoft"},
};

}  // namespace

Decompositions gates_decompositions() { return kGatesDecompositions; }

}  // namespace nnferry::opset
