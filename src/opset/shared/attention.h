#pragma once

// Building blocks for decomposing attention. Queries, keys and values are [batch, heads, length, size], and
// scores are [batch, heads, queries, keys].

#include <optional>

#include "opset/rewrite.h"

namespace nnferry::opset {

bool is_same_size(const Dim& a, const Dim& b);

// Between [batch, length, heads * size] and [batch, heads, length, size].
Term split_heads(Term packed, int64_t heads);
Term merge_heads(Term split);

// For grouped-query attention: repeats each head consecutively until there are `heads` of them.
Term repeat_heads(Term shared, Term heads);

Term after_past(const std::optional<Term>& past, Term fresh);

// In at least float32. The scale defaults to 1 / sqrt(size).
Term scaled_queries(Term queries, std::optional<double> scale);
Term attention_scores(Term queries, Term keys, std::optional<double> scale);
// cap * tanh(scores / cap). A cap of 0 turns it off.
Term soft_capped(Term scores, double cap);
// The key's position minus the query's position, as int32 [queries, keys].
Term keys_ahead(Term queries, Term keys);
// Softmax over the keys, except that a query whose scores are all minus infinity gets weights of zero.
Term weights_or_zeros(Term scores);
Term weighted_values(Term weights, Term values);

// The attribute 'scale', for operators where 0 selects the default.
std::optional<double> scale_unless_zero(const Rewrite& r);

// For a standard Attention node: the number of past and new keys, whether its mask covers them all, and the
// mask extended to hide the keys that it does not cover.
Term key_count(Rewrite& r);
bool mask_covers_keys(Rewrite& r);
Term padded_mask(Rewrite& r);

}  // namespace nnferry::opset
