#include "ops/attention/attention_core.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/core/rows.h"
#include "ops/math/matrix.h"
#include "ops/nn/bias.h"
#include "ops/nn/softmax.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

// Multiplies each head of `left` by the head of `right` that its group shares.
Tensor product_by_groups(const Tensor& left, const Tensor& right) {
  const Ints shape = {left.dim(0), left.dim(1), left.dim(2), right.dim(3)};
  if (left.size() == 0) return Tensor::zeros(DType::kDouble, shape);
  const int64_t groups = right.dim(1);
  const Tensor stacked =
      left.reshaped({left.dim(0), groups, left.dim(1) / groups * left.dim(2), left.dim(3)});
  return matrix_product(stacked.cast(DType::kDouble), right).reshaped(shape);
}

}  // namespace

Shape split_heads(const Shape& packed, int64_t heads) {
  require(heads > 0, "the number of heads is {}; it must be positive", heads);
  const int64_t width = packed[2].constant().value_or(0);
  require(width % heads == 0, "a hidden size of {} does not divide into {} heads", width, heads);
  return {packed[0], heads, packed[1], floor_div(packed[2], heads)};
}

Tensor split_heads(const Tensor& packed, int64_t heads) {
  return transpose(packed.reshaped({packed.dim(0), packed.dim(1), heads, packed.dim(2) / heads}),
                   {0, 2, 1, 3});
}

Shape merge_heads(const Shape& split) { return {split[0], split[2], split[1] * split[3]}; }

Tensor merge_heads(const Tensor& split) {
  const Ints shape = {split.dim(0), split.dim(2), checked_multiply(split.dim(1), split.dim(3))};
  return transpose(split, {0, 2, 1, 3}).reshaped(shape);
}

Shape after_past(const Operands& op, size_t past, const Shape& fresh) {
  if (!op.has_input(past)) return fresh;
  const Shape cached = op.shape_or_unknown(past, 4);
  Shape all =
      unify({fresh[0], fresh[1], cached[2], fresh[3]}, cached, "the shapes of the new and the past state");
  all[2] += fresh[2];
  return all;
}

Tensor after_past(const Eval& c, size_t past, const Tensor& fresh) {
  if (!c.has_input(past)) return fresh;
  return concatenate(std::array{c.input(past).cast(fresh.dtype()), fresh}, 2);
}

AttentionShapes::AttentionShapes(const Shape& queries, const Shape& keys, const Shape& values) {
  const Dim batch = unify(unify(queries[0], keys[0], "the batch sizes"), values[0], "the batch sizes");
  const Dim groups = unify(keys[1], values[1], "the numbers of key and value heads");
  const Dim length = unify(keys[2], values[2], "the numbers of keys and values");
  unify(queries[3], keys[3], "the head sizes of queries and keys");
  require(groups != 0, "keys and values have no heads");
  if (const auto heads = queries[1].constant(), shared = groups.constant(); heads && shared) {
    require(*heads % *shared == 0, "{} query heads cannot share {} key heads", *heads, *shared);
  }
  scores = {batch, queries[1], queries[2], length};
  output = {batch, queries[1], queries[2], values[3]};
}

double attention_scale(const Tensor& queries, std::optional<double> stated) {
  return stated.value_or(1 / std::sqrt(static_cast<double>(queries.dim(3))));
}

Tensor attention_scores(const Tensor& queries, const Tensor& keys, double scale) {
  return product_by_groups(scaled(queries, scale), transpose(keys, {0, 1, 3, 2}));
}

Tensor map_scores(const Tensor& scores, const std::function<double(double, ScorePlace)>& change) {
  std::vector<double> changed = scores.as<double>().copy();
  Ints index(4);
  for (double& score : changed) {
    score = change(score, {index[0], index[2], index[3]});
    next_index(index, scores.shape());
  }
  return Tensor::of(scores.shape(), std::move(changed));
}

Tensor attention_weights(const Tensor& scores) {
  return map_rows(scores, Rows(scores.shape(), 3), [](std::span<double> row) {
    if (std::ranges::count(row, -INFINITY) == std::ssize(row)) {
      std::ranges::fill(row, 0);
    } else {
      softmax(row);
    }
  });
}

Tensor weighted_values(const Tensor& weights, const Tensor& values) {
  return product_by_groups(weights, values);
}

}  // namespace nnferry
