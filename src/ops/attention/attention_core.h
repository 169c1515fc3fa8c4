#pragma once

// The steps of scaled dot-product attention. Queries, keys and values are [batch, heads, length, size], and
// scores are [batch, heads, queries, keys]. Neighbouring query heads may share one head of keys and values.

#include <functional>
#include <optional>

#include "ops/core/eval.h"
#include "ops/core/infer.h"

namespace nnferry {

// Between [batch, length, heads * size] and [batch, heads, length, size].
Shape split_heads(const Shape& packed, int64_t heads);
Tensor split_heads(const Tensor& packed, int64_t heads);
Shape merge_heads(const Shape& split);
Tensor merge_heads(const Tensor& split);

// Keys or values behind the cached ones, if the node has an input at `past`.
Shape after_past(const Operands& op, size_t past, const Shape& fresh);
Tensor after_past(const Eval& c, size_t past, const Tensor& fresh);

struct AttentionShapes {
  // Fails if the three do not fit each other.
  AttentionShapes(const Shape& queries, const Shape& keys, const Shape& values);

  Shape scores;
  Shape output;
};

// The scale defaults to 1 / sqrt(size).
double attention_scale(const Tensor& queries, std::optional<double> stated);
Tensor attention_scores(const Tensor& queries, const Tensor& keys, double scale);

struct ScorePlace {
  int64_t batch;
  int64_t query;
  int64_t key;
};
Tensor map_scores(const Tensor& scores, const std::function<double(double score, ScorePlace)>& change);

// Softmax over the keys, except that a query whose scores are all minus infinity gets weights of zero.
Tensor attention_weights(const Tensor& scores);
Tensor weighted_values(const Tensor& weights, const Tensor& values);

}  // namespace nnferry
