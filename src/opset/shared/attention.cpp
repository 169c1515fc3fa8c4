#include "opset/shared/attention.h"

#include <cmath>
#include <limits>

#include "opset/shared/elementwise.h"
#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

// Repeats key or value heads to match the heads of `readers`. A single head is left to MatMul's broadcasting.
Term for_heads_of(Term shared, Term readers) {
  if (shared.dim(1) == 1 || is_same_size(shared.dim(1), readers.dim(1))) return shared;
  return repeat_heads(shared, readers.size(1));
}

}  // namespace

bool is_same_size(const Dim& a, const Dim& b) { return equal(a, b) == Truth::kYes; }

Term split_heads(Term packed, int64_t heads) {
  require(heads > 0, "the number of heads is {}; it must be positive", heads);
  return packed.reshape({0, 0, heads, packed.size(2) / heads}).transpose({0, 2, 1, 3});
}

Term merge_heads(Term split) {
  return split.transpose({0, 2, 1, 3}).reshape({0, 0, split.size(1) * split.size(3)});
}

Term repeat_heads(Term shared, Term heads) {
  if (heads.fact().constant && shared.dim(1) == heads.fact().constant->item<int64_t>()) return shared;
  return take(shared, 1, positions(heads) / (heads / shared.size(1)));
}

Term after_past(const std::optional<Term>& past, Term fresh) {
  return past ? concat({*past, fresh}, 2) : fresh;
}

Term scaled_queries(Term queries, std::optional<double> scale) {
  const Term wide = widened(queries);
  if (scale) return *scale == 1 ? wide : wide * *scale;
  return wide / queries.size(3).cast(wide.dtype()).apply("Sqrt");
}

Term attention_scores(Term queries, Term keys, std::optional<double> scale) {
  const Term scaled = scaled_queries(queries, scale);
  return scaled.apply("MatMul", {for_heads_of(keys.cast(scaled.dtype()), queries).transpose({0, 1, 3, 2})});
}

Term soft_capped(Term scores, double cap) { return cap > 0 ? (scores / cap).apply("Tanh") * cap : scores; }

Term keys_ahead(Term queries, Term keys) {
  const auto token_positions = [](Term x) { return positions(x.size(2)).cast(DType::kInt32); };
  return token_positions(keys) - token_positions(queries).unsqueeze({1});
}

Term weights_or_zeros(Term scores) {
  const double lowest = scores.dtype() == DType::kDouble ? std::numeric_limits<double>::lowest()
                                                         : std::numeric_limits<float>::lowest();
  const Term sees_nothing = scores.reduce("ReduceMax", {3}) < lowest;
  return where(sees_nothing, scores.like(0), scores.apply("Softmax"));
}

Term weighted_values(Term weights, Term values) {
  return weights.apply("MatMul", {for_heads_of(values.cast(weights.dtype()), weights)});
}

std::optional<double> scale_unless_zero(const Rewrite& r) {
  const double scale = r.real("scale", 0);
  return scale != 0 ? std::optional(scale) : std::nullopt;
}

// The sequence length is the second to last axis of the keys, whether or not the heads are split.
Term key_count(Rewrite& r) {
  const Term fresh = r.input("K").size(-2);
  return r.has("past_key") ? r.input("past_key").size(2) + fresh : fresh;
}

bool mask_covers_keys(Rewrite& r) {
  const Dim past = r.has("past_key") ? r.input("past_key").dim(2) : Dim(0);
  return is_same_size(r.input("attn_mask").dim(-1), past + r.input("K").dim(-2));
}

Term padded_mask(Rewrite& r) {
  const Term mask = r.input("attn_mask");
  if (mask_covers_keys(r)) return mask;
  const bool is_additive = mask.dtype() != DType::kBool;
  const Term entries = is_additive && mask.dtype() != DType::kDouble ? mask.cast(DType::kFloat) : mask;
  const Tensor hiding =
      Tensor::vector(std::vector<double>{is_additive ? -INFINITY : 0}).cast(entries.dtype());
  const Term missing = size_list(r, {mask.sizes(0, mask.rank() - 1), key_count(r) - mask.size(-1)});
  return concat({entries, missing.apply("ConstantOfShape", {}, {{"value", hiding}})}, mask.rank() - 1);
}

}  // namespace nnferry::opset
