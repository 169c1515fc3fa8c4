// The standard Attention, FlexAttention and RotaryEmbedding.

#include <algorithm>
#include <cmath>

#include "opset/rules.h"
#include "opset/shared/attention.h"
#include "opset/shared/elementwise.h"
#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

std::optional<double> stated_scale(const Rewrite& r) {
  return r.has("scale") ? std::optional(r.real("scale")) : std::nullopt;
}

DType softmax_type(const Rewrite& r, Term scores) {
  return r.has("softmax_precision") ? dtype_from_code(r.integer("softmax_precision")) : scores.dtype();
}

// The conditions on positions under which a query may attend to a key: causality, the sliding window and
// padding.
std::vector<Term> window_conditions(Rewrite& r, Term queries, Term keys) {
  constexpr int64_t kBeyondAnyLength = 1 << 30;
  const int64_t left = std::min(r.integer("left_window_size"), kBeyondAnyLength);
  const int64_t right = r.flag("is_causal") ? 0 : std::min(r.integer("right_window_size"), kBeyondAnyLength);
  std::vector<Term> conditions;
  // The position of the first query among the keys. With `nonpad_kv_seqlen` the queries are the last valid
  // tokens; otherwise they follow the past keys, if any.
  Term first_query = r.has("past_key") ? r.input("past_key").size(2) : r.term(r.ints({0}));
  if (r.has("nonpad_kv_seqlen")) {
    const Term valid = r.input("nonpad_kv_seqlen").unsqueeze({1, 2, 3});
    conditions.push_back(positions(keys.size(2)).cast(DType::kInt32) < valid.cast(DType::kInt32));
    first_query = valid - queries.size(2);
  }
  if (left < 0 && right < 0) return conditions;
  const Term ahead = keys_ahead(queries, keys);
  if (left >= 0) conditions.push_back(ahead > (first_query - (left + 1)).cast(DType::kInt32));
  if (right >= 0) conditions.push_back(ahead < (first_query + (right + 1)).cast(DType::kInt32));
  return conditions;
}

Term masked(Rewrite& r, Term scores, std::vector<Term> conditions) {
  if (r.has("attn_mask")) {
    const Term mask = padded_mask(r);
    if (mask.dtype() == DType::kBool) {
      conditions.push_back(mask);
    } else {
      scores = scores + mask.cast(scores.dtype());
    }
  }
  if (conditions.empty()) return scores;
  Term sees = conditions.front();
  for (size_t i = 1; i < conditions.size(); ++i) sees = binary("And", sees, conditions[i]);
  return where(sees, scores, scores.like(-INFINITY));
}

// Whether a query might be left with no key to attend to, in which case Softmax gives NaN. Causal masking
// alone never hides the first key, and neither does a constant mask that hides nothing.
bool may_hide_all_keys(Rewrite& r) {
  if (r.has("nonpad_kv_seqlen") || r.integer("left_window_size") >= 0) return true;
  if (!r.has("attn_mask")) return false;
  if (!r.is_known("attn_mask")) return true;
  const double hiding = r.input("attn_mask").dtype() == DType::kBool ? 0 : -INFINITY;
  const std::vector<double> entries = r.tensor("attn_mask")->as<double>().copy();
  return entries.empty() || std::ranges::count(entries, hiding) > 0;
}

Values attention(Rewrite& r) {
  const bool packed = r.input("Q").rank() == 3;
  const auto by_head = [&](const char* input, const char* heads) {
    return packed ? split_heads(r.input(input), r.integer(heads)) : r.input(input);
  };
  const Term queries = by_head("Q", "q_num_heads");
  const Term keys = after_past(r.optional_input("past_key"), by_head("K", "kv_num_heads"));
  const Term values = after_past(r.optional_input("past_value"), by_head("V", "kv_num_heads"));

  const Term product = attention_scores(queries, keys, stated_scale(r));
  const Term capped = soft_capped(product, r.real("softcap"));
  const Term scores = masked(r, capped, window_conditions(r, queries, keys));
  const DType precision = softmax_type(r, scores);
  const Term rounded = widened(scores.cast(precision));
  const Term weights =
      (may_hide_all_keys(r) ? weights_or_zeros(rounded) : rounded.apply("Softmax")).cast(precision);
  const Term y = weighted_values(weights.cast(scores.dtype()), values).cast(queries.dtype());

  Values outputs = {packed ? merge_heads(y) : y, keys, values};
  if (r.wants(3)) {
    const std::vector<Term> stages = {product, capped, scores, weights};
    outputs.push_back(stages[normalize_axis(r.integer("qk_matmul_output_mode"), 4)].cast(queries.dtype()));
  }
  return outputs;
}

Values flex_attention(Rewrite& r) {
  const Term scores = attention_scores(r.input("Q"), r.input("K"), stated_scale(r));
  const auto modified = [&](const char* modifier, Term wide) {
    const Term x = wide.cast(softmax_type(r, scores));
    if (!r.has(modifier)) return x;
    const Values results = r.inline_graph(Operands(r.node(), {}).graph(modifier), {x});
    require(results.size() == 1, "'{}' must have one output", modifier);
    return r.term(results[0]);
  };
  const Term weights = weights_or_zeros(widened(modified("score_mod", scores)));
  const Term y = weighted_values(modified("prob_mod", weights).cast(scores.dtype()), r.input("V"));
  return {y.cast(r.input("Q").dtype())};
}

Values rotary_embedding(Rewrite& r) {
  const Term input = r.input("X");
  const bool packed = input.rank() == 3;
  const int64_t heads = r.integer("num_heads", 0);
  require(!packed || heads > 0, "'num_heads' is missing; an input of rank 3 needs it");
  const Term x = widened(packed ? input.reshape({0, 0, heads, input.size(2) / heads}) : input);
  const auto per_token = [&](const char* cache) {
    const Term rows =
        r.has("position_ids") ? take(r.input(cache), 0, r.input("position_ids")) : r.input(cache);
    return widened(rows).unsqueeze({packed ? 2 : 1});
  };
  const Term cos = per_token("cos_cache");
  const Term sin = per_token("sin_cache");
  const int64_t stated_width = r.integer("rotary_embedding_dim");
  const Term width = stated_width != 0 ? r.term(r.ints({stated_width})) : x.size(3);
  const Term pairs = width / 2;

  const bool interleaved = r.flag("interleaved");
  const Term a = interleaved ? take(x, 3, positions(pairs) * 2) : x.slice(3, 0, pairs);
  const Term b = interleaved ? take(x, 3, positions(pairs) * 2 + 1) : x.slice(3, pairs, width);
  std::vector<Term> parts = {a * cos - b * sin, a * sin + b * cos};
  if (interleaved)
    parts = {concat({parts[0].unsqueeze({4}), parts[1].unsqueeze({4})}, 4).reshape({0, 0, 0, width})};
  if (stated_width != 0 && !is_same_size(x.dim(3), stated_width))
    parts.push_back(x.slice(3, width, INT64_MAX));
  const Term y = concat(parts, 3).cast(input.dtype());
  return {packed ? y.reshape({0, 0, input.size(2)}) : y};
}

constexpr Decomposition kAttentionDecompositions[] = {
    {"Attention", attention},
    {"RotaryEmbedding", rotary_embedding},
    {"FlexAttention", flex_attention, "ai.onnx.preview"},
};

}  // namespace

Decompositions attention_decompositions() { return kAttentionDecompositions; }

}  // namespace nnferry::opset
