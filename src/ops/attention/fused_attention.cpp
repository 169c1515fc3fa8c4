// ONNX Runtime's own attention operators.
#include <algorithm>
#include <array>
#include <limits>

#include "ops/attention/attention_attributes.h"
#include "ops/attention/attention_core.h"
#include "ops/attention/attention_traits.h"
#include "ops/core/contrib_ops.h"
#include "ops/core/unidirectional_broadcast.h"
#include "ops/math/matrix.h"
#include "ops/nn/bias.h"
#include "ops/quant/quantization.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

// Which keys an integer mask lets through. It holds, by its shape: [batch] where the keys end; [2 * batch]
// where they end and then where they start; [batch, keys] or [batch, queries, keys] a flag for each.
class PaddingMask {
 public:
  PaddingMask(const Tensor& mask, const Ints& scores)
      : entries_(mask.as<int64_t>()),
        rank_(mask.rank()),
        batches_(scores[0]),
        queries_(scores[2]),
        keys_(scores[3]) {
    const Ints forms[] = {
        {batches_}, {checked_multiply(2, batches_)}, {batches_, keys_}, {batches_, queries_, keys_}};
    if (std::ranges::count(forms, mask.shape()) == 0) {
      unsupported("the mask has shape {}; nnferry takes {}, {}, {} or {}", to_string(mask.shape()),
                  to_string(forms[0]), to_string(forms[1]), to_string(forms[2]), to_string(forms[3]));
    }
  }

  bool shows(ScorePlace place) const {
    if (rank_ == 3) return entries_[(place.batch * queries_ + place.query) * keys_ + place.key] > 0;
    if (rank_ == 2) return entries_[place.batch * keys_ + place.key] > 0;
    const int64_t start = std::ssize(entries_) > batches_ ? entries_[batches_ + place.batch] : 0;
    return place.key >= start && place.key < entries_[place.batch];
  }

 private:
  Elements<int64_t> entries_;
  int64_t rank_;
  int64_t batches_;
  int64_t queries_;
  int64_t keys_;
};

void infer_attention_output(Infer& c, const ContribAttentionAttributes& attention,
                            const AttentionShapes& shapes) {
  c.set_shape(0, merge_heads(shapes.output));
  if (c.has_input(attention.score_bias_input))
    require_broadcasts_to(c.shape(attention.score_bias_input, 4), shapes.scores, "attention_bias");
}

// What all three operators do once they have queries and keys.
Tensor masked_scores(const Eval& c, const ContribAttentionAttributes& attention, const Tensor& queries,
                     const Tensor& keys, int64_t past) {
  const Tensor product = attention_scores(queries, keys, attention_scale(queries, attention.scale));
  std::optional<PaddingMask> mask;
  if (c.has_input(attention.mask_input)) mask.emplace(c.input(attention.mask_input), product.shape());
  const auto penalize = [&](double score, ScorePlace place) -> double {
    // The last query sees every key, even where more keys than queries are new.
    const bool hides_future = attention.causal && place.query + 1 < queries.dim(2);
    if (hides_future && place.key > past + place.query) return std::numeric_limits<float>::lowest();
    return mask && !mask->shows(place) ? score + attention.padding_penalty : score;
  };
  // The penalty is large enough to round the scores that it meets, which is part of the result.
  return map_scores(with_optional_bias(product, c, attention.score_bias_input), penalize).cast(DType::kFloat);
}

Tensor attended(const Tensor& scores, const Tensor& values) {
  return merge_heads(weighted_values(attention_weights(scores), values));
}

// Attention, and QAttention, whose input and weights are quantized.
struct ProjectingAttention : ProjectingAttentionAttributes {
  static ProjectingAttention read(const Operands& op) { return {ProjectingAttentionAttributes::read(op)}; }

  Tensor projection(const Eval& c) const {
    if (!is_quantized) return matrix_product(c.input(kInput), c.input(kWeights));
    const auto per_column = [](const Tensor& parameter) { return parameter.reshaped({parameter.size()}); };
    const Tensor sums =
        matrix_product(centered(c.input(kInput), single(input_or_zero(c, kInputZeroPoint))),
                       centered(c.input(kWeights), per_column(input_or_zero(c, kWeightZeroPoint))));
    const Tensor scale =
        combine(per_column(c.input(kWeightScale)), single(c.input(kInputScale)), std::multiplies<>());
    return combine(sums, scale, std::multiplies<>());
  }

  Shape widths(const Dim& total) const {
    if (stated_widths.empty()) return Shape(3, floor_div(total, 3));
    require(stated_widths.size() == 3 && std::ranges::min(stated_widths) >= 0,
            "'qkv_hidden_sizes' is {}; it must hold three sizes", to_string(stated_widths));
    return shape_of(stated_widths);
  }

  void infer(Infer& c) const {
    const Shape projected = matrix_product_shape(c.shape(kInput, 3), c.shape(kWeights, 2));
    const Shape width = widths(projected[2]);
    unify(width[0] + width[1] + width[2], projected[2],
          "the widths of the three projections and of the weights");
    const auto part = [&](size_t i) {
      return split_heads({projected[0], projected[1], width[i]}, attention.heads);
    };
    Shape keys = part(1);
    Shape values = part(2);
    if (c.has_input(past_input) || c.wants(1)) {
      Shape cache = concatenate({2}, unify(keys, values, "the shapes of cached keys and values"));
      cache[3] = c.has_input(past_input) ? c.shape(past_input, 5)[3] : 0;
      if (c.has_input(past_input))
        unify(cache, c.shape(past_input), "the shapes of the new and the past state");
      cache[3] += keys[2];
      keys[2] = cache[3];
      values[2] = cache[3];
      c.set_shape(1, cache);
    }
    infer_attention_output(c, attention, {part(0), keys, values});
    if (c.has_input(kBias)) unify(c.shape(kBias, 1)[0], projected[2], "the widths of bias and weights");
  }

  void eval(Eval& c) const {
    const Tensor projected = with_optional_bias(projection(c), c, kBias);
    const Ints width = constant_sizes(widths(projected.dim(2))).value();
    const auto part = [&](int64_t first, int64_t count) {
      return split_heads(narrow(projected, 2, first, count), attention.heads);
    };
    const int64_t past = c.has_input(past_input) ? c.input(past_input).dim(3) : 0;
    const auto after_cached = [&](int64_t half, const Tensor& fresh) {
      if (past == 0) return fresh;
      const Tensor cached = narrow(c.input(past_input), 0, half, 1).cast(fresh.dtype());
      return concatenate(std::array{cached.reshaped({fresh.dim(0), fresh.dim(1), past, fresh.dim(3)}), fresh},
                         2);
    };
    const Tensor keys = after_cached(0, part(width[0], width[1]));
    const Tensor values = after_cached(1, part(width[0] + width[1], width[2]));
    c.set(0, attended(masked_scores(c, attention, part(0, width[0]), keys, past), values));
    if (c.output_count() > 1 && keys.shape() == values.shape()) {
      const Ints cache = {2, keys.dim(0), keys.dim(1), keys.dim(2), keys.dim(3)};
      c.set(1, concatenate(std::array{keys, values}, 0).reshaped(cache));
    }
  }
};

struct MultiHeadAttention : MultiHeadAttentionAttributes {
  Input last;  // of queries, keys and values; it holds any later ones too, as [batch, length, heads, parts,
               // size]
  bool keys_are_ready;  // keys and values come split into heads, with their bias already in them

  static MultiHeadAttention read(const Operands& op) {
    const Input last = op.has_input(kValue) ? kValue : op.has_input(kKey) ? kKey : kQuery;
    return {MultiHeadAttentionAttributes::read(op), last, last == kValue && op.rank(kKey) == 4};
  }

  bool is_packed(Input input) const { return last != kValue && input >= last; }

  // These two give [batch, length, heads * size].
  Shape tokens_of(const Operands& op, Input input) const {
    if (!is_packed(input)) return op.shape(input, 3);
    const Shape& packed = op.shape(last, 5);
    unify(part_of(packed, 2, 4), {attention.heads, static_cast<int64_t>(3 - last)},
          "the heads and parts of a packed input");
    return {packed[0], packed[1], packed[2] * packed[4]};
  }

  Tensor tokens_of(const Eval& c, Input input) const {
    if (!is_packed(input)) return c.input(input);
    const Tensor part = narrow(c.input(last), 3, static_cast<int64_t>(input - last), 1);
    return part.reshaped({part.dim(0), part.dim(1), element_count(part.shape(), 2, 5)});
  }

  void infer(Infer& c) const {
    require(c.has_input(kPastKey) == c.has_input(kPastValue),
            "'past_key' and 'past_value' must come together");
    if (keys_are_ready && c.has_input(kPastKey))
      unsupported("nnferry takes 'past_key' only with keys of rank 3");
    const auto by_head = [&](Input input) {
      return keys_are_ready && input != kQuery ? c.shape(input, 4)
                                               : split_heads(tokens_of(c, input), attention.heads);
    };
    const Shape keys = after_past(c, kPastKey, by_head(kKey));
    const Shape values = after_past(c, kPastValue, by_head(kValue));
    unify(keys[1], attention.heads, "'num_heads' and the number of key heads");
    c.set_shape(1, keys);
    c.set_shape(2, values);
    const AttentionShapes shapes(by_head(kQuery), keys, values);
    infer_attention_output(c, attention, shapes);
    c.set_dtype(3, c.dtype(kQuery));
    c.set_shape(3, shapes.scores);
    if (c.has_input(kBias)) {
      unify(c.shape(kBias, 1)[0], (keys[3] * 2 + values[3]) * attention.heads,
            "the widths of the bias and of queries, keys and values together");
    }
  }

  void eval(Eval& c) const {
    const auto by_head = [&](Input input) {
      Tensor x = tokens_of(c, input);
      if (keys_are_ready && input != kQuery) return x;
      const int64_t first = static_cast<int64_t>(input) * tokens_of(c, kQuery).dim(2);
      if (c.has_input(kBias)) x = with_bias(x, narrow(c.input(kBias), 0, first, x.dim(2)));
      return split_heads(x, attention.heads);
    };
    const Tensor keys = after_past(c, kPastKey, by_head(kKey));
    const Tensor values = after_past(c, kPastValue, by_head(kValue));
    const int64_t past = c.has_input(kPastKey) ? c.input(kPastKey).dim(2) : 0;
    const Tensor scores = masked_scores(c, attention, by_head(kQuery), keys, past);
    c.set(0, attended(scores, values));
    c.set(1, keys);
    c.set(2, values);
    c.set(3, scores);
  }
};

constexpr Operator kFusedAttentionOperators[] = {
    define<ProjectingAttention::read>("Attention", kMicrosoft, projecting_attention_axes,
                                      projecting_attention_cost),
    define<ProjectingAttention::read>("QAttention", kMicrosoft, OpClass::kQuantized,
                                      projecting_attention_axes, projecting_attention_cost),
    define<MultiHeadAttention::read>("MultiHeadAttention", kMicrosoft, multi_head_attention_axes,
                                     multi_head_attention_cost),
};

}  // namespace

Operators fused_attention_operators() { return kFusedAttentionOperators; }

}  // namespace nnferry
