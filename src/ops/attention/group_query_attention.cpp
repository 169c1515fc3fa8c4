// ONNX Runtime's causal attention over a cache that each batch entry fills to a length of its own.
#include <algorithm>
#include <cmath>

#include "ops/attention/attention_core.h"
#include "ops/attention/attention_traits.h"
#include "ops/attention/rotary.h"
#include "ops/core/contrib_ops.h"
#include "ops/core/symbolic_elements.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

struct GroupQueryAttention {
  enum Input : size_t { kQuery, kKey, kValue, kPastKey, kPastValue, kLastKeys, kTotal, kCosines, kSines };

  int64_t heads;
  int64_t groups;
  Dim total;  // of past and new tokens, in the longest entry
  std::optional<double> scale;
  double softcap;  // 0 for none
  int64_t window;  // the most keys that a query sees; negative for all
  bool rotates;
  bool interleaved;
  bool packed;  // the first input holds queries, keys and values

  static GroupQueryAttention read(const Operands& op) {
    refuse_operands(op, {"position_ids", "attention_bias", "head_sink", "k_scale", "v_scale", "q_norm_weight",
                         "k_norm_weight", "query_seqlens"});
    refuse_flags(op, {"sliding_window_cache", "qk_output"});
    if (op.integer("smooth_softmax") == 1) refuse_operands(op, {"smooth_softmax"});
    if (!op.flag("causal")) unsupported("nnferry runs this operator only with 'causal' 1");
    if (op.wants(3)) unsupported("nnferry cannot compute the output 'output_qk'");
    require(op.has_input(kKey) == op.has_input(kValue) && op.has_input(kPastKey) == op.has_input(kPastValue),
            "keys and values must come together");
    require(op.integer("local_window_size") != 0, "'local_window_size' is 0; it must be positive or -1");
    const double scale = op.real("scale", 0);
    return {.heads = op.integer("num_heads"),
            .groups = op.integer("kv_num_heads"),
            .total = as_size(op.dim("total_sequence_length")),
            .scale = scale != 0 ? std::optional(scale) : std::nullopt,
            .softcap = op.real("softcap", 0),
            .window = op.integer("local_window_size"),
            .rotates = op.integer("do_rotary", 0) == 1,
            .interleaved = op.integer("rotary_interleaved", 0) == 1,
            .packed = !op.has_input(kKey)};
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
    if (!rotates) return;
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

  // The queries, keys or values of the new tokens.
  Tensor fresh_heads(const Eval& c, Input input, const std::vector<Lengths>& lengths) const {
    const int64_t first = input == kQuery ? 0 : heads + (input == kValue ? groups : 0);
    Tensor x = packed ? narrow(split_heads(c.input(kQuery), packed_heads()), 1, first, heads_of(input))
                      : split_heads(c.input(input), heads_of(input));
    if (!rotates || input == kValue) return x;
    const int64_t rows = c.input(kCosines).dim(0);
    Ints positions;
    for (const Lengths& entry : lengths) {
      require(entry.past + x.dim(2) <= rows, "position {} is outside the {} rows of the caches",
              entry.past + x.dim(2) - 1, rows);
      for (const int64_t position : iota(x.dim(2), entry.past)) positions.push_back(position);
    }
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

  void eval(Eval& c) const {
    require(c.input(kQuery).size() > 0, "there are no queries");
    if (c.has_input(kPastKey) && c.input(kPastKey).dtype() != c.input(kQuery).dtype())
      unsupported("nnferry takes a cache only of the queries' type");
    const std::vector<Lengths> lengths = lengths_of(c);
    const Tensor queries = fresh_heads(c, kQuery, lengths);
    const Tensor keys = present(c, kPastKey, fresh_heads(c, kKey, lengths), lengths);
    const Tensor values = present(c, kPastValue, fresh_heads(c, kValue, lengths), lengths);
    const auto cap_and_mask = [&](double score, ScorePlace place) -> double {
      const Lengths& entry = lengths[place.batch];
      const int64_t end = entry.past + place.query + 1;
      if (place.key >= std::min(end, entry.valid) || (window > 0 && place.key < end - window))
        return -INFINITY;
      return softcap > 0 ? softcap * std::tanh(score / softcap) : score;
    };
    const Tensor scores = attention_scores(queries, keys, attention_scale(queries, scale));
    c.set(0, merge_heads(weighted_values(attention_weights(map_scores(scores, cap_and_mask)), values)));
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
