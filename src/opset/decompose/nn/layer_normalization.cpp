// Normalizations over the last axes: the standard ones, their non-standard predecessors and ONNX Runtime's
// fused ones.

#include "opset/rules.h"
#include "opset/shared/elementwise.h"
#include "opset/shared/indices.h"
#include "opset/shared/quantization.h"

namespace nnferry::opset {
namespace {

struct LayerNorm {
  bool centers;
  Term scale;
  std::optional<Term> bias;
  bool wants_statistics;

  // Writes out the formula. Returns Y, then the mean and the inverse standard deviation if they are wanted.
  Values formula(Rewrite& r, Term input) const {
    const DType stash = dtype_from_code(r.integer("stash_type", 1));
    const Term x = stash == DType::kDouble ? input.cast(stash) : widened(input);
    const int64_t axis = r.integer("axis", -1);
    const Ints axes = iota(axis < 0 ? -axis : x.rank() - axis, axis);
    const Term mean = centers ? x.reduce("ReduceMean", axes) : x.like(0);
    const Term deviations = centers ? x - mean : x;
    const Term spread =
        ((deviations * deviations).reduce("ReduceMean", axes) + r.real("epsilon")).apply("Sqrt");
    Term y = deviations / spread * scale.cast(x.dtype());
    if (bias) y = y + bias->cast(x.dtype());
    y = y.cast(scale.dtype());
    if (!wants_statistics) return {y};
    return {y, (centers ? mean : spread * 0).cast(stash), (1 / spread).cast(stash)};
  }

  // Uses the standard operator if the target has it and the types fit, and the formula otherwise.
  Values standard(Rewrite& r, Term x) const {
    const std::string op_type = centers ? "LayerNormalization" : "RMSNormalization";
    const bool fits = x.dtype() == scale.dtype() && r.integer("stash_type", 1) == 1;
    if (!fits || !r.target().has(op_type) || (wants_statistics && !centers)) return formula(r, x);
    Values inputs = {x, scale};
    if (bias) inputs.push_back(*bias);
    return r.op_with_outputs(wants_statistics ? 3 : 1, op_type, inputs,
                             {{"axis", r.integer("axis", -1)}, {"epsilon", r.real("epsilon")}});
  }
};

Values layer_normalization(Rewrite& r) {
  const LayerNorm norm = {true, r.input(1), r.optional_input("B"), r.wants(1) || r.wants(2)};
  return r.node().schema->status == Status::kForeign ? norm.standard(r, r.input(0))
                                                     : norm.formula(r, r.input(0));
}

Values rms_normalization(Rewrite& r) {
  return LayerNorm{false, r.input(1), std::nullopt, false}.formula(r, r.input(0));
}

Values simplified_layer_normalization(Rewrite& r) {
  const Values outputs = LayerNorm{false, r.input(1), std::nullopt, r.wants(1)}.standard(r, r.input(0));
  return {outputs[0], r.wants(1) ? outputs[2] : nullptr};
}

// The fused operators normalize the sum in float32, without first rounding it to the input type.
Values normalize_sum(Rewrite& r, Term sum, bool centers, bool wants_statistics) {
  std::optional<Term> beta = r.optional_input("beta");
  if (beta) beta = widened(*beta);
  Values outputs = LayerNorm{centers, widened(r.input("gamma")), beta, wants_statistics}.standard(r, sum);
  outputs[0] = r.term(outputs[0]).cast(r.input("gamma").dtype());
  outputs.resize(3);
  return outputs;
}

template <bool kCenters>
Values skip_layer_normalization(Rewrite& r) {
  Term sum = widened(r.input("input")) + widened(r.input("skip"));
  if (r.has("bias")) sum = sum + widened(r.input("bias"));
  Values outputs = normalize_sum(r, sum, kCenters, r.wants(1) || r.wants(2));
  if (r.wants(3)) outputs.push_back(sum.cast(r.input("input").dtype()));
  return outputs;
}

Term unmasked_tokens(Rewrite& r) {
  const Term flags =
      r.has("mask") ? equals(r.input("mask"), 1).cast(DType::kInt32) : r.input("input_ids") * 0;
  return flags.reduce("ReduceSum", {1}, false);
}

Values embed_layer_normalization(Rewrite& r) {
  const auto look_up = [&](const char* table, Term rows) { return widened(take(r.input(table), 0, rows)); };
  const Term ids = r.input("input_ids");
  const Term token_positions = r.has("position_ids") ? r.input("position_ids") : positions(ids.size(1));
  Term sum = look_up("word_embedding", ids) + look_up("position_embedding", token_positions);
  if (r.has("segment_ids")) sum = sum + look_up("segment_embedding", r.input("segment_ids"));
  Values outputs = normalize_sum(r, sum, true, false);
  if (r.wants(1)) outputs[1] = unmasked_tokens(r);
  if (r.wants(2)) outputs[2] = sum.cast(r.input("gamma").dtype());
  return outputs;
}

// Only the rows that are looked up are dequantized.
Values quantized_embed_layer_normalization(Rewrite& r) {
  const auto dequantized = [&](Term values, const std::string& name) {
    return values.apply("DequantizeLinear",
                        {as_scalar(r.input(name + "_scale")), as_scalar(r.input(name + "_zero_point"))});
  };
  const Term ids = r.input("input_ids");
  const Term words = dequantized(take(r.input("word_embedding_quant"), 0, ids), "word_embedding");
  Term sum = words + dequantized(take(r.input("position_embedding_quant"), 0, positions(ids.size(1))),
                                 "position_embedding");
  if (r.has("segment_ids"))
    sum =
        sum + dequantized(take(r.input("segment_embedding"), 0, r.input("segment_ids")), "segment_embedding");
  const LayerNorm norm = {true, dequantized(r.input("gamma_quant"), "gamma"),
                          dequantized(r.input("beta_quant"), "beta"), false};
  Values outputs = norm.standard(r, sum);
  if (r.wants(1)) outputs.push_back(unmasked_tokens(r));
  return outputs;
}

constexpr Decomposition kLayerNormalizationDecompositions[] = {
    {"LayerNormalization", layer_normalization},
    {"RMSNormalization", rms_normalization},
    {"SimplifiedLayerNormalization", simplified_layer_normalization},
    {"EmbedLayerNormalization", embed_layer_normalization, "com.microsoft"},
    {"QEmbedLayerNormalization", quantized_embed_layer_normalization, "com.microsoft"},
    {"SkipLayerNormalization", skip_layer_normalization<true>, "com.microsoft"},
    {"SkipSimplifiedLayerNormalization", skip_layer_normalization<false>, "com.microsoft"},
};

}  // namespace

Decompositions layer_normalization_decompositions() { return kLayerNormalizationDecompositions; }

}  // namespace nnferry::opset
