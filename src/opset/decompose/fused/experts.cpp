// com.microsoft's mixtures of experts. Every expert computes every token, and those that were not chosen get
// a share of zero. Inside, the tokens are the last axis, so that no weights are transposed.

#include "opset/rules.h"
#include "opset/shared/elementwise.h"
#include "opset/shared/packed_weights.h"

namespace nnferry::opset {
namespace {

struct ExpertsLayer {
  Rewrite& r;
  std::string name;  // "fc1"

  std::string operand(std::string_view part) const { return fmt::format("{}_{}", name, part); }
  Term stored() const { return r.input(operand("experts_weights")); }

  int64_t bits() const {
    return r.integer(operand("expert_weight_bits"), r.integer("expert_weight_bits", 8));
  }
  int64_t weights_per_expert() const {
    return stored().fixed_size(1) * stored().fixed_size(2) * (8 / bits());
  }

  Term dequantized(int64_t n, int64_t k) const {
    const int64_t rows = stored().fixed_size(0) * n;
    const Term scales = r.input(operand("scales"));
    std::optional<Term> zero_points = r.optional_input(operand("zero_points"));
    // With one block in each row, the zero points of an expert are packed together.
    if (zero_points && scales.rank() != 3)
      zero_points =
          unpacked(zero_points->reshape({stored().fixed_size(0), -1}), field_table(bits())).slice(1, 0, n);
    const int64_t block_size = scales.rank() == 3 ? k / scales.fixed_size(2) : k;
    return BlockWeights{rows, k, bits(), block_size, stored(), scales, zero_points}.values(r, false);
  }

  // From [k,tokens] or [experts,k,tokens] to [experts,n,tokens].
  Term operator()(Term x) const {
    const int64_t k = x.fixed_size(-2);
    const int64_t n = weights_per_expert() / k;
    const Term weights = r.has(operand("scales")) ? dequantized(n, k) : stored();
    const Term y = as_target_stores(r, weights.reshape({stored().fixed_size(0), n, k}).cast(x.dtype()))
                       .apply("MatMul", {x});
    const std::optional<Term> bias = r.optional_input(operand("experts_bias"));
    return bias ? y + bias->reshape({-1, n, 1}).cast(x.dtype()) : y;
  }
};

Term limited_swiglu(Rewrite& r, Term gate, Term linear) {
  if (r.has("swiglu_limit")) {
    gate = gate.apply("Min", {gate.like(r.real("swiglu_limit"))});
    linear = clipped(linear, -r.real("swiglu_limit"), r.real("swiglu_limit"));
  }
  const Term activated = gate * times(gate, r.real("activation_alpha")).apply("Sigmoid");
  return activated * (linear + r.real("activation_beta"));
}

Term hidden_of_experts(Rewrite& r, Term x) {
  const std::string activation = r.text("activation_type");
  Term gate = ExpertsLayer{r, "fc1"}(x);
  std::optional<Term> linear;
  if (r.has("fc3_experts_weights")) {
    linear = ExpertsLayer{r, "fc3"}(x);
  } else if (activation.ends_with("glu")) {
    const int64_t half = gate.fixed_size(1) / 2;
    const bool has_halves = r.integer("swiglu_fusion") == 2;
    linear = has_halves ? gate.slice(1, half, INT64_MAX) : gate.slice(1, 1, INT64_MAX, 2);
    gate = has_halves ? gate.slice(1, 0, half) : gate.slice(1, 0, INT64_MAX, 2);
  }
  if (activation == "swiglu") return limited_swiglu(r, gate, linear.value());
  if (activation == "relu") gate = gate.apply("Relu");
  if (activation == "relu2") gate = gate * gate.apply("Relu");
  if (activation == "silu") gate = gate * gate.apply("Sigmoid");
  if (activation == "gelu" || activation == "geglu") gate = gate.apply("Gelu", {}, {{"approximate", "tanh"}});
  return linear ? gate * *linear : gate;
}

// [tokens,experts]
Term shares_of_experts(Rewrite& r) {
  const Term scores = widened(r.input("router_probs"));
  const Values best = r.op_with_outputs(2, "TopK", {scores, r.ints({r.integer("k")})});
  const Term weights = r.has("router_weights") ? widened(r.input("router_weights")) : scores.apply("Softmax");
  Term shares = weights.apply("GatherElements", {best[1]}, {{"axis", 1}});
  // ONNX Runtime's QMoE reads the attribute only if it has 'router_weights'.
  const bool normalizes =
      r.flag("normalize_routing_weights") || (r.has("fc1_scales") && !r.has("router_weights"));
  if (normalizes) shares = shares / shares.reduce("ReduceSum", {1});
  return scores.sizes().apply("ConstantOfShape").apply("ScatterElements", {best[1], shares}, {{"axis", 1}});
}

Values mixture_of_experts(Rewrite& r) {
  const bool is_for_gpu = r.flag("use_sparse_mixer") || r.flag("swiglu_limit_after_activation") ||
                          r.text("quant_type", "int") != "int" || r.integer("weights_prepacked", 0) == 1;
  if (is_for_gpu) unsupported("nnferry cannot decompose this form, which ONNX Runtime runs only on a GPU");
  const Term input = r.input("input");
  const Term x = widened(input).reshape({-1, input.fixed_size(-1)}).transpose({1, 0});
  const Term each = ExpertsLayer{r, "fc2"}(hidden_of_experts(r, x));
  const Term sums =
      (each * shares_of_experts(r).transpose({1, 0}).unsqueeze({1})).reduce("ReduceSum", {0}, false);
  return {sums.transpose({1, 0}).reshape({input.sizes()}).cast(input.dtype())};
}

constexpr Decomposition kExpertsDecompositions[] = {
    {"MoE", mixture_of_experts, "com.microsoft"},
    {"QMoE", mixture_of_experts, "com.microsoft"},
};

}  // namespace

Decompositions experts_decompositions() { return kExpertsDecompositions; }

}  // namespace nnferry::opset
