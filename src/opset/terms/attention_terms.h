#pragma once

// The parts of which attention is built. Queries, keys and values are [batch, heads, length, size], and
// scores are [batch, heads, queries, keys].

#include <optional>

#include "opset/rewrite.h"

namespace nnferry::opset {

bool is_same_size(const Dim& a, const Dim& b);

// Between [batch, length, heads * size] and [batch, heads, length, size].
Term split_heads(Term packed, int64_t heads);
Term merge_heads(Term split);

// Repeats each head for the neighbours that share it, to make `heads` of them.
Term repeat_heads(Term shared, Term heads);

Term after_past(const std::optional<Term>& past, Term fresh);

// In at least float32. The scale defaults to 1 / sqrt(size).
Term scaled_queries(Term queries, std::optional<double> scale);
Term attention_scores(Term queries, Term keys, std::optional<double> scale);
// A cap of 0 is none.
Term soft_capped(Term scores, double cap);
// How far each key lies ahead of each query, as int32 [queries, keys].
Term keys_ahead(Term queries, Term keys);
// Softmax over the keys, except that a query whose scores are all minus infinity gets weights of zero.
Term weights_or_zeros(Term scores);
Term weighted_values(Term weights, Term values);

// The 'scale' of the operators to which 0 means the default.
std::optional<double> scale_unless_zero(const Rewrite& r);

// Of a standard Attention node: how many past and new keys it has, and its mask with the keys beyond its
// end hidden.
Term key_count(Rewrite& r);
bool mask_covers_keys(Rewrite& r);
Term padded_mask(Rewrite& r);

}  // namespace nnferry::opset
