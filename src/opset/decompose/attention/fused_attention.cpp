// ONNX Runtime's contrib attention operators, written with standard operators.

#include <cmath>
#include <initializer_list>
#include <limits>

#include "opset/rules.h"
#include "opset/shared/attention.h"
#include "opset/shared/elementwise.h"
#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

void refuse_operands(const Rewrite& r, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (r.has(name)) unsupported("nnferry cannot decompose it with '{}'", name);
  }
}

void refuse_flags(const Rewrite& r, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (r.flag(name)) refuse_operands(r, {name});
  }
}

// Which keys an integer mask leaves visible. Its meaning depends on its shape: [batch] holds the end of each
// sequence; [2 * batch] the ends and then the starts; [batch, keys] and [batch, queries, keys] a flag for
// each key.
Term visible_keys(Term mask, Term keys) {
  if (mask.rank() == 2) return (mask > 0).unsqueeze({1, 2});
  if (mask.rank() == 3) return (mask > 0).unsqueeze({1});
  if (mask.rank() != 1 || is_same_size(mask.dim(0), keys.dim(0) * 3 + 2))
    unsupported("nnferry cannot decompose it with a mask of shape {}", to_string(mask.shape()));
  const Term token_positions = positions(keys.size(2)).cast(mask.dtype());
  if (is_same_size(mask.dim(0), keys.dim(0))) return token_positions < mask.unsqueeze({1, 2, 3});
  const Term batch = keys.size(0);
  const Term ends = mask.slice(0, 0, batch).unsqueeze({1, 2, 3});
  const Term starts = concat({mask, mask * 0}, 0).slice(0, batch, batch * 2).unsqueeze({1, 2, 3});
  const Term has_started = token_positions > starts - 1;
  return both(token_positions < ends, has_started);
}

// The keys that causal masking hides. The last query sees every key, even if there are more new keys than
// queries.
Term future_keys(Term queries, Term keys, Term new_keys) {
  const Term past = keys.size(2) - new_keys.size(2);
  const Term is_future = keys_ahead(queries, keys) > past.cast(DType::kInt32);
  if (is_same_size(new_keys.dim(2), queries.dim(2))) return is_future;
  const Term length = queries.size(2);
  const Term before_last = positions(length).cast(DType::kInt32) < (length - 1).cast(DType::kInt32);
  return both(is_future, before_last.unsqueeze({1}));
}

// Masked keys get a finite penalty, not minus infinity, so a query that sees only padding still attends to
// it.
Term masked_scores(Rewrite& r, Term queries, Term keys, Term new_keys, const char* mask) {
  refuse_operands(r, {"past_sequence_length", "cache_indirection"});
  Term scores = attention_scores(queries, keys, scale_unless_zero(r));
  if (r.has("attention_bias")) scores = scores + widened(r.input("attention_bias"));
  if (r.has(mask)) {
    const Term penalty = scores.like(r.real("mask_filter_value", -10000));
    scores = scores + where(visible_keys(r.input(mask), keys), scores.like(0), penalty);
  }
  if (r.integer("unidirectional") == 1)
    scores = where(future_keys(queries, keys, new_keys), scores.like(std::numeric_limits<float>::lowest()),
                   scores);
  return scores;
}

Term attended(Term scores, Term values) {
  return merge_heads(weighted_values(scores.apply("Softmax"), values)).cast(values.dtype());
}

// What Attention and QAttention do with the product of their input and their weights. Their cache holds keys
// and values in one tensor, stacked along axis 0.
Values attention_of_projection(Rewrite& r, Term projected) {
  refuse_flags(r, {"do_rotary", "past_present_share_buffer"});
  if (r.has("bias")) projected = projected + r.input("bias");
  const Ints widths = r.integers("qkv_hidden_sizes");
  const Term key_width = widths.empty() ? r.input(1).size(1) / 3 : r.term(r.ints({widths[0]}));
  const auto part = [&](const Size& start, const Size& end) {
    return split_heads(projected.slice(2, start, end), r.integer("num_heads"));
  };
  const auto cached = [&](int64_t half) -> std::optional<Term> {
    if (!r.has("past")) return std::nullopt;
    return r.input("past").gather(0, r.constant(Tensor::scalar(half)));
  };
  const Term new_keys = part(key_width, key_width * 2);
  const Term keys = after_past(cached(0), new_keys);
  const Term values = after_past(cached(1), part(key_width * 2, INT64_MAX));
  Values outputs = {attended(masked_scores(r, part(0, key_width), keys, new_keys, "mask_index"), values)};
  if (r.wants(1)) outputs.push_back(concat({keys.unsqueeze({0}), values.unsqueeze({0})}, 0));
  return outputs;
}

Values projecting_attention(Rewrite& r) {
  return attention_of_projection(r, r.input("input").apply("MatMul", {r.input("weights")}));
}

Values quantized_attention(Rewrite& r) {
  const Term sums =
      r.input("input").apply("MatMulInteger", {r.input("weight"), r.node().input(6), r.node().input(7)});
  const Term scale = widened(r.input("input_scale")) * widened(r.input("weight_scale"));
  return attention_of_projection(r, (sums.cast(DType::kFloat) * scale).cast(r.input("bias").dtype()));
}

// The queries (0), keys (1) or values (2). The last input that the node has may hold the later ones too, as
// [batch, length, heads, parts, size].
Term attention_operand(Rewrite& r, int64_t position) {
  const int64_t last = r.has("value") ? 2 : r.has("key") ? 1 : 0;
  if (last == 2 || position < last) return r.input(position);
  const Term packed = r.input(last);
  return packed.gather(3, index_constant(r, position - last))
      .reshape({0, 0, packed.size(2) * packed.size(4)});
}

Values multi_head_attention(Rewrite& r) {
  if (r.has("value") && r.input("key").rank() == 4) refuse_operands(r, {"past_key"});
  // Keys and values that are already split into heads already include their bias.
  const auto by_head = [&](int64_t position) {
    Term x = attention_operand(r, position);
    if (x.rank() == 4) return x;
    if (r.has("bias")) {
      const Term first = position == 2 ? r.input("bias").size(0) - x.size(2) : x.size(2) * position;
      x = x + r.input("bias").slice(0, first, first + x.size(2));
    }
    return split_heads(x, r.integer("num_heads"));
  };
  const Term new_keys = by_head(1);
  const Term keys = after_past(r.optional_input("past_key"), new_keys);
  const Term values = after_past(r.optional_input("past_value"), by_head(2));
  const Term scores = masked_scores(r, by_head(0), keys, new_keys, "key_padding_mask");
  return {attended(scores, values), keys, values,
          r.wants(3) ? static_cast<Value*>(scores.cast(keys.dtype())) : nullptr};
}

Values contrib_rotary_embedding(Rewrite& r) {
  refuse_flags(r, {"is_packed_batching"});
  if (r.real("scale", 1) != 1) refuse_operands(r, {"scale"});
  const Term x = r.input("input");
  const Term cosines = r.input("cos_cache");
  const int64_t width = r.integer("rotary_embedding_dim", 0);
  if (width != 0 && equal(cosines.dim(1) * 2, width) == Truth::kNo)
    unsupported("the caches have {} columns; nnferry takes half of 'rotary_embedding_dim'",
                cosines.dim(1).text());

  // If only one position is given, it is that of the first token and the others follow it.
  Term token_positions = r.input("position_ids");
  if (token_positions.rank() < 2) token_positions = (token_positions + positions(x.size(-2))).unsqueeze({0});
  if (!is_same_size(token_positions.dim(0), x.dim(0)) && r.target().has("RotaryEmbedding"))
    token_positions = token_positions.apply("Expand", {size_list(r, {x.size(0), 1})});

  Attributes attributes = {{"interleaved", r.flag("interleaved")}, {"rotary_embedding_dim", width}};
  if (x.rank() == 3) {
    const int64_t heads = r.integer("num_heads", 0);
    const auto heads_by_cache = [&] { return floor_div(x.fixed_size(2), Dim(cosines.fixed_size(1)) * 2); };
    attributes.emplace_back("num_heads", heads != 0 ? heads : heads_by_cache().constant().value_or(0));
  }
  return {x.apply("RotaryEmbedding", {cosines, r.input("sin_cache"), token_positions}, attributes)};
}

// The new cache: for each batch entry, its `kept` past tokens, then its new tokens, then zeros. `slots` is 0,
// 1, ... up to the capacity of the result.
Term updated_cache(const std::optional<Term>& past, Term fresh, Term kept, Term slots) {
  const Term all = after_past(past, fresh);
  const Term length = all.size(2);
  const Term is_filled = slots < kept + fresh.size(2);
  const Term sources = where(slots < kept, slots, slots - kept + (length - fresh.size(2)));
  const Term entry_starts = (positions(all.size(0)) * length).unsqueeze({1});
  const Term tokens = all.transpose({0, 2, 1, 3}).reshape({-1, all.size(1), all.size(3)});
  const Term picked = take(tokens, 0, entry_starts + sources * is_filled.cast(DType::kInt64));
  return where(is_filled.unsqueeze({2, 3}), picked, picked.like(0)).transpose({0, 2, 1, 3});
}

void require_plain_grouped_attention(Rewrite& r) {
  refuse_operands(r, {"k_scale", "v_scale", "q_norm_weight", "k_norm_weight", "query_seqlens"});
  refuse_flags(r, {"sliding_window_cache", "qk_output"});
  if (!r.flag("causal") && r.integer("local_window_size") > 0)
    unsupported("nnferry decomposes a sliding window only with 'causal' 1");
  if (r.wants(3)) unsupported("nnferry cannot decompose it with the output 'output_qk'");
  if (r.has("past_key") && r.input("past_key").dtype() != r.input("query").dtype())
    unsupported("nnferry takes a cache only of the queries' type");
}

// The queries, keys and values of the new tokens, split into heads and rotated for `token_positions` if the
// node asks for it.
std::vector<Term> grouped_heads(Rewrite& r, Term token_positions) {
  const int64_t heads = r.integer("num_heads");
  const int64_t groups = r.integer("kv_num_heads");
  std::vector<Term> parts;
  if (r.has("key")) {
    parts = {split_heads(r.input("query"), heads), split_heads(r.input("key"), groups),
             split_heads(r.input("value"), groups)};
  } else {
    const Term all = split_heads(r.input("query"), checked_add(heads, checked_multiply(2, groups)));
    parts = {all.slice(1, 0, heads), all.slice(1, heads, heads + groups),
             all.slice(1, heads + groups, INT64_MAX)};
  }
  if (r.integer("do_rotary", 0) != 1) return parts;
  const Term cosines = r.input("cos_cache");
  for (const size_t i : {0, 1}) {
    parts[i] = parts[i].apply("RotaryEmbedding", {cosines, r.input("sin_cache"), token_positions},
                              {{"interleaved", r.integer("rotary_interleaved", 0) == 1},
                               {"rotary_embedding_dim", 2 * cosines.fixed_size(1)}});
  }
  return parts;
}

// A run-time assertion. It gives zeros for valid sequence lengths. For lengths that do not fit the cache it
// makes a Gather fail, as the original operator would.
Term guard_lengths(Rewrite& r, Term valid, Term kept, Term total) {
  const Term zero = total * 0;
  const Term cached = r.has("past_key") ? r.input("past_key").size(2) : zero;
  const Term faults = one_if_less(valid, zero + 1) + one_if_less(total, valid) + one_if_less(kept, zero) +
                      one_if_less(cached, kept);
  return take(zero, 0, faults);
}

// A first prompt counts on from the first of the given positions.
Term given_positions(Rewrite& r, Term fresh, Term total) {
  const Term given = r.input("position_ids");
  return choose(one_if_less(fresh, total), given.slice(1, 0, fresh),
                given.slice(0, 0, 1).slice(1, 0, 1) + positions(fresh));
}

// The bias covers the total length. The further slots of a preallocated cache, which no query sees, repeat
// its last column.
Term with_grouped_bias(Rewrite& r, Term scores, Term slots, Term total) {
  if (!r.has("attention_bias")) return scores;
  return scores + take(widened(r.input("attention_bias")), 3, at_most(slots, total - 1));
}

// A sink is the score of one more key, whose weight is then dropped.
Term grouped_weights(Rewrite& r, Term scores) {
  if (!r.has("head_sink") && r.integer("smooth_softmax") != 1) {
    const bool may_see_nothing = r.integer("local_window_size") > 0 || r.has("attention_bias");
    return may_see_nothing ? weights_or_zeros(scores) : scores.apply("Softmax");
  }
  const Term sinks = r.has("head_sink") ? widened(r.input("head_sink")).unsqueeze({1, 2}) : scores.like(0);
  const Term column = sinks.apply("Expand", {size_list(r, {scores.sizes(0, 3), 1})});
  return concat({scores, column}, 3).apply("Softmax").slice(3, 0, -1);
}

Values group_query_attention(Rewrite& r) {
  require_plain_grouped_attention(r);
  const Term fresh = r.input("query").size(1);
  const Term total = r.input("total_sequence_length").cast(DType::kInt64).reshape({1});
  const Term valid = r.input("seqlens_k").cast(DType::kInt64).reshape({-1, 1}) + 1;
  // The first prompt, recognized by being as long as the total length, has no past and may end in padding.
  const Term stated = (valid - fresh) * one_if_less(fresh, total);
  const Term kept = stated + guard_lengths(r, valid, stated, total);
  const Term token_positions = kept + positions(fresh);
  const std::vector<Term> parts =
      grouped_heads(r, r.has("position_ids") ? given_positions(r, fresh, total) : token_positions);

  const std::optional<Term> past_keys = r.optional_input("past_key");
  const Term capacity = past_keys ? at_least(total, past_keys->size(2)) : total;
  const Term slots = positions(capacity);
  const Term keys = updated_cache(past_keys, parts[1], kept, slots);
  const Term values = updated_cache(r.optional_input("past_value"), parts[2], kept, slots);

  const Term ends = (token_positions + 1).unsqueeze({1, 3});
  Term sees = slots < valid.unsqueeze({1, 3});
  if (r.flag("causal")) sees = both(slots < ends, sees);
  const int64_t window = r.integer("local_window_size");
  if (window > 0) sees = both(sees, slots + 1 > ends - window);
  const Term capped =
      soft_capped(attention_scores(parts[0], keys, scale_unless_zero(r)), r.real("softcap", 0));
  const Term scores = where(sees, with_grouped_bias(r, capped, slots, total), capped.like(-INFINITY));
  const Term weights = grouped_weights(r, scores);
  return {merge_heads(weighted_values(weights, values)).cast(r.input("query").dtype()), keys, values};
}

constexpr Decomposition kFusedAttentionDecompositions[] = {
    {"Attention", projecting_attention, "com.microsoft"},
    {"GroupQueryAttention", group_query_attention, "com.microsoft"},
    {"MultiHeadAttention", multi_head_attention, "com.microsoft"},
    {"QAttention", quantized_attention, "com.microsoft"},
    {"RotaryEmbedding", contrib_rotary_embedding, "com.microsoft"},
};

}  // namespace

Decompositions fused_attention_decompositions() { return kFusedAttentionDecompositions; }

}  // namespace nnferry::opset
