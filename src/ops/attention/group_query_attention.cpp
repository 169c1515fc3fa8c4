// ONNX Runtime's causal attention over a cache that each batch entry fills to a length of its own.
#include <algorithm>
#include <array>
#include <cmath>

#include "ops/attention/attention_core.h"
#include "ops/attention/attention_traits.h"
#include "ops/attention/group_query_attributes.h"
#include "ops/attention/rotary.h"
#include "ops/core/contrib_ops.h"
#include "ops/core/symbolic_elements.h"
#include "ops/core/unidirectional_broadcast.h"
#include "ops/tensor/movement.h"

namespace nnferry {

GroupQueryAttributes GroupQueryAttributes::read(const Operands& op) {
  refuse_operands(op, {"k_scale", "v_scale", "q_norm_weight", "k_norm_weight", "query_seqlens"});
  refuse_flags(op, {"sliding_window_cache", "qk_output"});
  if (op.wants(3)) unsupported("nnferry cannot compute the output 'output_qk'");
  require(op.has_input(kKey) == op.has_input(kValue) && op.has_input(kPastKey) == op.has_input(kPastValue),
          "keys and values must come together");
  const int64_t window = op.integer("local_window_size");
  require(window != 0, "'local_window_size' is 0; it must be positive or -1");
  if (!op.flag("causal") && window > 0) unsupported("nnferry takes a sliding window only with 'causal' 1");
  const double scale = op.real("scale", 0);
  return {.heads = op.integer("num_heads"),
          .groups = op.integer("kv_num_heads"),
          .scale = scale != 0 ? std::optional(scale) : std::nullopt,
          .softcap = op.real("softcap", 0),
          .window = window,
          .causal = op.flag("causal"),
          .has_sinks = op.has_input(kSinks) || op.integer("smooth_softmax") == 1,
          .rotates = op.integer("do_rotary", 0) == 1,
          .interleaved = op.integer("rotary_interleaved", 0) == 1,
          .packed = !op.has_input(kKey)};
}

namespace {

struct GroupQueryAttention : GroupQueryAttributes {
  Dim total;

  static GroupQueryAttention read(const Operands& op) {
    return {GroupQueryAttributes::read(op), as_size(op.dim("total_sequence_length"))};
  }

  int64_t heads_of(Input input) const { return input == kQuery ? heads : groups; }
  int64_t packed_heads() const { return checked_add(heads, checked_multiply(2, groups)); }

  void infer(Infer& c) const {
    require(heads > 0 && groups > 0, "'num_heads' and 'kv_num_heads' must be positive");
    const auto by_head = [&](Input input) {
      if (!packed) return split_heads(c.shape(input, 3), heads_of(input));
      Shape shape = split_heads(c.shape(kQuery, 3), packed_heads());
      shape[1] = heads_of(input);
      return shape;
    };
    const Shape queries = by_head(kQuery);
    c.set_shape(0, merge_heads(queries));
    Shape cache = unify(by_head(kKey), by_head(kValue), "the shapes of keys and values");
    const AttentionShapes shapes(queries, cache, cache);
    if (equal(queries[2], cache[2]) == Truth::kNo) unsupported("nnferry takes one new key for each query");

    cache[2] = total;
    if (c.has_input(kPastKey)) {
      const Shape past = unify(c.shape(kPastKey, 4), c.shape(kPastValue, 4), "the shapes of the past states");
      cache =
          unify({cache[0], cache[1], past[2], cache[3]}, past, "the shapes of the new and the past state");
      cache[2] = max(total, past[2]);
    }
    for (const size_t output : {1, 2}) {
      c.set_dtype(output, c.dtype(c.has_input(kPastKey) ? kPastKey : kQuery));
      c.set_shape(output, cache);
    }
    unify(product(c.shape(kLastKeys)), shapes.output[0], "the size of 'seqlens_k' and the batch");
    if (c.has_input(kSinks)) unify(c.shape(kSinks, 1)[0], heads, "the size of 'head_sink' and 'num_heads'");
    if (c.has_input(kScoreBias)) {
      const Shape& bias = c.shape(kScoreBias, 4);
      require_broadcasts_to(bias, {queries[0], heads, queries[2], total}, "attention_bias");
      unify(bias[3], total, "the last size of 'attention_bias' and 'total_sequence_length'");
    }
    if (!rotates) return;
    if (c.has_input(kPositions)) {
      const Shape& positions = c.shape(kPositions, 2);
      unify(positions[0], queries[0], "the batch sizes");
      require(less(positions[1], queries[2]) != Truth::kYes,
              "'position_ids' has {} columns for {} new tokens", positions[1].text(), queries[2].text());
    }
    const Shape table = unify(c.shape(kCosines, 2), c.shape(kSines, 2), "the shapes of the caches");
    require(less(queries[3], table[1] * 2) != Truth::kYes,
            "the caches have {} columns, more than half a head", table[1].text());
  }

  // Of one batch entry.
  struct Lengths {
    int64_t past;
    int64_t valid;  // past and new tokens, without the padding of a first prompt
  };

  std::vector<Lengths> lengths_of(const Eval& c) const {
    const int64_t fresh = c.input(kQuery).dim(1);
    const int64_t longest = total.constant().value();
    const int64_t cached = c.has_input(kPastKey) ? c.input(kPastKey).dim(2) : 0;
    require(fresh <= longest, "'total_sequence_length' is {}, but there are {} new tokens", longest, fresh);
    std::vector<Lengths> lengths;
    for (const int64_t last : c.input(kLastKeys).ints()) {
      const int64_t past = fresh == longest ? 0 : last + 1 - fresh;
      require(last >= 0 && last < longest && past >= 0 && past <= cached,
              "'seqlens_k' holds {}, which does not fit {} cached and {} new tokens of {} in all", last,
              cached, fresh, longest);
      lengths.push_back({past, last + 1});
    }
    return lengths;
  }

  // Of each new token. A first prompt counts on from the first of the given positions.
  Ints token_positions(const Eval& c, const std::vector<Lengths>& lengths) const {
    const int64_t fresh = c.input(kQuery).dim(1);
    const int64_t rows = c.input(kCosines).dim(0);
    const Ints given = c.has_input(kPositions) ? c.input(kPositions).ints() : Ints{};
    Ints positions;
    for (int64_t batch = 0; batch < std::ssize(lengths); ++batch) {
      for (int64_t token = 0; token < fresh; ++token) {
        const bool is_given = !given.empty() && total != fresh;
        positions.push_back(is_given ? given[batch * c.input(kPositions).dim(1) + token]
                                     : checked_add(given.empty() ? lengths[batch].past : given[0], token));
      }
    }
    for (const int64_t position : {std::ranges::max(positions), std::ranges::min(positions)})
      require(position >= 0 && position < rows, "position {} is outside the {} rows of the caches", position,
              rows);
    return positions;
  }

  // The queries, keys or values of the new tokens.
  Tensor fresh_heads(const Eval& c, Input input, const std::vector<Lengths>& lengths) const {
    const int64_t first = input == kQuery ? 0 : heads + (input == kValue ? groups : 0);
    Tensor x = packed ? narrow(split_heads(c.input(kQuery), packed_heads()), 1, first, heads_of(input))
                      : split_heads(c.input(input), heads_of(input));
    if (!rotates || input == kValue) return x;
    const Ints positions = token_positions(c, lengths);
    const auto angles = [&](Input table) {
      return take_along(c.input(table), 0, positions).reshaped({x.dim(0), x.dim(2), c.input(table).dim(1)});
    };
    return rotate_pairs(x, angles(kCosines), angles(kSines), interleaved).cast(x.dtype());
  }

  // Each entry's past tokens, then its new ones, then zeros.
  Tensor present(const Eval& c, Input past, const Tensor& fresh, const std::vector<Lengths>& lengths) const {
    const int64_t capacity = std::max(total.constant().value(), c.has_input(past) ? c.input(past).dim(2) : 0);
    std::vector<Tensor> entries;
    for (int64_t batch = 0; batch < fresh.dim(0); ++batch) {
      const int64_t kept = lengths[batch].past;
      std::vector<Tensor> parts;
      if (kept > 0) parts.push_back(narrow(narrow(c.input(past), 0, batch, 1), 2, 0, kept));
      parts.push_back(narrow(fresh, 0, batch, 1));
      parts.push_back(
          Tensor::zeros(fresh.dtype(), {1, groups, capacity - kept - fresh.dim(2), fresh.dim(3)}));
      entries.push_back(concatenate(parts, 2));
    }
    return concatenate(entries, 0);
  }

  // A sink is the score of one more key, whose weight is then dropped.
  Tensor weights_of(const Eval& c, const Tensor& scores) const {
    if (!has_sinks) return attention_weights(scores);
    const Tensor sinks =
        c.has_input(kSinks) ? c.input(kSinks).cast(DType::kDouble) : Tensor::zeros(DType::kDouble, {heads});
    const Tensor column =
        broadcast_to(sinks.reshaped({heads, 1, 1}), {scores.dim(0), heads, scores.dim(2), 1});
    return narrow(attention_weights(concatenate(std::array{scores, column}, 3)), 3, 0, scores.dim(3));
  }

  // The bias covers the total length, which a preallocated cache exceeds.
  Tensor with_score_bias(const Eval& c, const Tensor& scores) const {
    if (!c.has_input(kScoreBias)) return scores;
    const int64_t keys = scores.dim(3);
    const int64_t covered = total.constant().value();
    const Elements<double> bias =
        broadcast_to(c.input(kScoreBias), {scores.dim(0), heads, scores.dim(2), covered}).as<double>();
    std::vector<double> sums = scores.as<double>().copy();
    for (int64_t i = 0; i < std::ssize(bias); ++i) {
      double& sum = sums[i / covered * keys + i % covered];
      // A penalty such as -1e9 absorbs the score, which shows where a whole row has it.
      sum = static_cast<float>(sum + bias[i]);
    }
    return Tensor::of(scores.shape(), std::move(sums));
  }

  void eval(Eval& c) const {
    require(c.input(kQuery).size() > 0, "there are no queries");
    if (c.has_input(kPastKey) && c.input(kPastKey).dtype() != c.input(kQuery).dtype())
      unsupported("nnferry takes a cache only of the queries' type");
    const std::vector<Lengths> lengths = lengths_of(c);
    const Tensor queries = fresh_heads(c, kQuery, lengths);
    const Tensor keys = present(c, kPastKey, fresh_heads(c, kKey, lengths), lengths);
    const Tensor values = present(c, kPastValue, fresh_heads(c, kValue, lengths), lengths);
    const auto cap = [&](double score, ScorePlace) {
      return softcap > 0 ? softcap * std::tanh(score / softcap) : score;
    };
    const auto hide = [&](double score, ScorePlace place) -> double {
      const Lengths& entry = lengths[place.batch];
      const int64_t end = causal ? entry.past + place.query + 1 : entry.valid;
      const bool is_hidden =
          place.key >= std::min(end, entry.valid) || (window > 0 && place.key < end - window);
      return is_hidden ? -INFINITY : score;
    };
    const Tensor product = attention_scores(queries, keys, attention_scale(queries, scale));
    const Tensor scores = map_scores(with_score_bias(c, map_scores(product, cap)), hide);
    c.set(0, merge_heads(weighted_values(weights_of(c, scores), values)));
    c.set(1, keys);
    c.set(2, values);
  }
};

constexpr Operator kGroupQueryAttentionOperators[] = {
    define<GroupQueryAttention::read>("GroupQueryAttention", kMicrosoft, group_query_attention_axes,
                                      group_query_attention_cost),
};

}  // namespace

Operators group_query_attention_operators() { return kGroupQueryAttentionOperators; }

}  // namespace nnferry
