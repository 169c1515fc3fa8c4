// The standard's scaled dot-product attention: Attention and FlexAttention.
#include <array>
#include <cmath>

#include "ops/attention/attention_attributes.h"
#include "ops/attention/attention_core.h"
#include "ops/attention/attention_traits.h"
#include "ops/core/operator.h"
#include "ops/core/unidirectional_broadcast.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

struct Attention : AttentionAttributes {
  enum Stage : int64_t { kProduct, kCapped, kMasked, kWeights };

  bool packed;     // the heads lie side by side in the last axis
  bool pads_mask;  // from version 24 on, a mask may stop short of the last keys, and then hides them
  std::optional<int64_t> shown_stage;  // of the scores in the fourth output

  static Attention read(const Operands& op) {
    const bool packed = op.rank(kQuery) == 3;
    for (const std::string_view heads : {"q_num_heads", "kv_num_heads"}) {
      require(!packed || op.has(heads), "'{}' is missing", heads);
    }
    return {AttentionAttributes::read(op), packed, op.version() >= 24,
            op.wants(3) ? std::optional(op.integer("qk_matmul_output_mode")) : std::nullopt};
  }

  void infer(Infer& c) const {
    require(c.has_input(kPastKey) == c.has_input(kPastValue),
            "'past_key' and 'past_value' must come together");
    require(!c.has_input(kPastKey) || !c.has_input(kValidKeys),
            "'nonpad_kv_seqlen' cannot be combined with 'past_key'");
    const int64_t stage = shown_stage.value_or(kProduct);
    require(stage >= kProduct && stage <= kWeights, "'qk_matmul_output_mode' is {}; it must be 0 to 3",
            stage);

    const auto by_head = [&](Input input, int64_t heads) {
      return packed ? split_heads(c.shape(input, 3), heads) : c.shape(input, 4);
    };
    const Shape keys = after_past(c, kPastKey, by_head(kKey, key_heads));
    const Shape values = after_past(c, kPastValue, by_head(kValue, key_heads));
    const AttentionShapes shapes(by_head(kQuery, query_heads), keys, values);
    c.set_shape(0, packed ? merge_heads(shapes.output) : shapes.output);
    c.set_shape(1, keys);
    c.set_shape(2, values);
    c.set_shape(3, shapes.scores);
    if (c.has_input(kValidKeys)) unify(c.shape(kValidKeys, 1)[0], shapes.scores[0], "the batch sizes");
    if (c.has_input(kMask)) check_mask(c.shape(kMask), shapes.scores);
  }

  void check_mask(Shape mask, const Shape& scores) const {
    require(!mask.empty(), "'attn_mask' is a scalar; it needs an axis for the keys");
    if (pads_mask && less(scores[3], mask.back()) != Truth::kYes) mask.back() = scores[3];
    require_broadcasts_to(mask, scores, "attn_mask");
  }

  void eval(Eval& c) const {
    const auto by_head = [&](Input input, int64_t heads) {
      return packed ? split_heads(c.input(input), heads) : c.input(input);
    };
    const Tensor queries = by_head(kQuery, query_heads);
    const Tensor keys = after_past(c, kPastKey, by_head(kKey, key_heads));
    const Tensor values = after_past(c, kPastValue, by_head(kValue, key_heads));

    std::array<Tensor, 4> stages;
    stages[kProduct] = attention_scores(queries, keys, attention_scale(queries, scale));
    stages[kCapped] = capped(stages[kProduct]);
    stages[kMasked] =
        within_window(c, c.has_input(kMask) ? masked(stages[kCapped], c.input(kMask)) : stages[kCapped]);
    const DType precision = softmax_type.value_or(DType::kDouble);
    stages[kWeights] = attention_weights(stages[kMasked].cast(precision)).cast(precision);

    const Tensor output = weighted_values(stages[kWeights], values);
    c.set(0, packed ? merge_heads(output) : output);
    c.set(1, keys);
    c.set(2, values);
    if (shown_stage) c.set(3, stages[*shown_stage]);
  }

  Tensor capped(const Tensor& scores) const {
    if (softcap <= 0) return scores;
    return map_scores(scores, [&](double score, ScorePlace) { return softcap * std::tanh(score / softcap); });
  }

  Tensor masked(const Tensor& scores, const Tensor& mask) const {
    const int64_t covered = pads_mask ? mask.dim(-1) : scores.dim(3);
    const Ints covered_shape = {scores.dim(0), scores.dim(1), scores.dim(2), covered};
    const Elements<double> entries = broadcast_to(mask, covered_shape).as<double>();
    const bool is_additive = mask.dtype() != DType::kBool;
    const double hiding = is_additive ? -INFINITY : 0;
    std::vector<double> result = scores.as<double>().copy();
    for (int64_t i = 0, keys = scores.dim(3); i < scores.size(); ++i) {
      const double entry = i % keys < covered ? entries[i / keys * covered + i % keys] : hiding;
      if (entry == hiding) {
        result[i] = -INFINITY;
      } else if (is_additive) {
        result[i] += entry;
        // A penalty such as -1e9 absorbs the score, which shows where a whole row has it.
        if (mask.dtype() != DType::kDouble) result[i] = static_cast<float>(result[i]);
      }
    }
    return Tensor::of(scores.shape(), std::move(result));
  }

  // The queries follow the past keys, or else are the last of the valid ones, or else start with the keys.
  Tensor within_window(const Eval& c, const Tensor& scores) const {
    const int64_t past = c.has_input(kPastKey) ? c.input(kPastKey).dim(2) : 0;
    const Ints valid = c.has_input(kValidKeys) ? c.input(kValidKeys).ints() : Ints{};
    for (const int64_t count : valid) {
      require(count >= 0 && count <= scores.dim(3), "'nonpad_kv_seqlen' holds {}, which is outside [0, {}]",
              count, scores.dim(3));
    }
    return map_scores(scores, [&](double score, ScorePlace place) {
      const bool is_padding = !valid.empty() && place.key >= valid[place.batch];
      const int64_t first_query = valid.empty() ? past : valid[place.batch] - scores.dim(2);
      return !is_padding && window.holds(place.key - first_query - place.query) ? score : -INFINITY;
    });
  }
};

// Attention whose scores and weights each pass through a subgraph.
struct FlexAttention {
  std::optional<double> scale;
  DType softmax_type;
  const Graph* score_modifier;
  const Graph* weight_modifier;

  static FlexAttention read(const Operands& op) {
    const auto modifier = [&](std::string_view name) { return op.has(name) ? &op.graph(name) : nullptr; };
    const bool is_narrow = op.dtype(0) == DType::kFloat16 || op.dtype(0) == DType::kBfloat16;
    return {stated_scale(op), stated_softmax_type(op).value_or(is_narrow ? DType::kFloat : op.dtype(0)),
            modifier("score_mod"), modifier("prob_mod")};
  }

  void infer(Infer& c) const {
    const AttentionShapes shapes(c.shape_or_unknown(0, 4), c.shape_or_unknown(1, 4),
                                 c.shape_or_unknown(2, 4));
    c.set_shape(0, shapes.output);
    for (const Graph* modifier : {score_modifier, weight_modifier}) {
      if (modifier != nullptr) c.infer_subgraph(*modifier, {Fact::tensor(softmax_type, shapes.scores)});
    }
  }

  void eval(Eval& c) const {
    // `infer` does not run before an operator that has subgraphs.
    const auto by_head = [&](size_t input) {
      require(c.input(input).rank() == 4, "input {} is {}; it must have rank 4", input,
              c.input(input).type_text());
      return shape_of(c.input(input).shape());
    };
    const AttentionShapes checked(by_head(0), by_head(1), by_head(2));

    const Tensor scores = attention_scores(c.input(0), c.input(1), attention_scale(c.input(0), scale));
    const Tensor weights = attention_weights(modified(c, score_modifier, scores));
    c.set(0, weighted_values(modified(c, weight_modifier, weights), c.input(2)));
  }

  Tensor modified(Eval& c, const Graph* modifier, const Tensor& wide) const {
    Tensor input = wide.cast(softmax_type);
    if (modifier == nullptr) return input;
    const std::vector<Datum> results = c.run(*modifier, {input});
    require(results.size() == 1 && results[0].tensor().shape() == input.shape(),
            "a modifier must give one tensor like its input, {}", input.type_text());
    return results[0].tensor();
  }
};

constexpr Operator kAttentionOperators[] = {
    define<Attention::read>("Attention", attention_axes, attention_cost),
    define<FlexAttention::read>("FlexAttention", {.domain = "ai.onnx.preview", .control_flow = true},
                                attention_cost),
};

}  // namespace

Operators attention_operators() { return kAttentionOperators; }

}  // namespace nnferry
