// The attention operators: the standard's, and ONNX Runtime's Attention, QAttention and MultiHeadAttention.

#include <algorithm>
#include <cmath>

#include "engine/lowering/attention/cache.h"
#include "engine/lowering/attention/quantized_projection.h"
#include "engine/lowering/bias.h"
#include "engine/lowering/optional_operands.h"
#include "engine/lowering/weights/packed_matrix.h"
#include "ops/attention/attention_attributes.h"
#include "runtime/steps/elementwise/elementwise.h"

namespace nnferry::engine {
namespace {

using runtime::Slot;
using MaskForm = runtime::MaskPenalties::Form;

const Lowering kAttentionLowering = {.any_type = true, .takes_empty = true, .takes_growing = true};

StridedSlot by_head(StageBuilder& stage, const Value* value, int64_t heads) {
  return {stage.read(value), Strided::by_head(stage.shape(value), heads)};
}

StridedSlot float_mask(StageBuilder& stage, const Value* mask) {
  return {stage.read(mask), Strided::dense(stage.shape(mask))};
}

std::optional<Decline> check_not_empty(const StageBuilder& stage, const Node& node,
                                       std::initializer_list<size_t> inputs) {
  for (const size_t position : inputs) {
    const Value* input = node.input(position);
    if (input && element_count(stage.shape(input)) == 0) return decline("{} is empty", input);
  }
  return std::nullopt;
}

Decline unsupported_mask(const StageBuilder& stage, const Value* mask, int64_t keys) {
  return decline("a {} mask of shape {} is not supported for {} keys", stage.dtype(mask), stage.shape(mask),
                 keys);
}

int64_t keys_within(int64_t window) {
  constexpr int64_t kAll = kernels::Attention::kAllKeys;
  return window == KeyWindow::kUnbounded ? kAll : std::min(window, kAll);
}

struct StandardAttention : AttentionAttributes {
  const Node& node;
  bool pads_mask;  // a mask may stop short of the last keys, and then hides them

  BindResult operator()(StageBuilder& stage) const {
    if (const auto why = check_types(stage, node, {kQuery, kKey, kValue, kPastKey, kPastValue})) return *why;
    if (const auto why = check_not_empty(stage, node, {kQuery, kKey, kValue, kMask})) return *why;
    const OrDecline<bool> grows = has_growing_cache(stage, node, {kPastKey, kPastValue}, {kMask});
    if (!grows) return grows.why();
    const int64_t past = cached_rows(stage, node.input(kPastKey));
    const int64_t keys = past + stage.shape(node.input(kKey)).end()[-2];
    const Value* mask = node.input(kMask);
    if (mask && stage.dtype(mask) != DType::kFloat && stage.dtype(mask) != DType::kBool)
      return unsupported_mask(stage, mask, keys);
    if (stage.growing_axis(mask) && stage.shape(mask).back() != keys) return not_applicable();
    const auto with_past = [&](Input input, Input cache) {
      return after_past(stage, by_head(stage, node.input(input), key_heads), node.input(cache),
                        node.output(input));
    };
    AttentionOperands heads{.queries = by_head(stage, node.input(kQuery), query_heads),
                            .keys = with_past(kKey, kPastKey),
                            .values = with_past(kValue, kPastValue),
                            .valid_keys = stage.read_if_given(node.input(kValidKeys)),
                            .past = past,
                            .grows = *grows};
    if (mask) {
      heads.mask = stage.dtype(mask) == DType::kFloat
                       ? float_mask(stage, mask)
                       : penalties_of(stage, mask, MaskForm::kBools, stage.shape(mask), -INFINITY);
      if (!pads_mask) heads.mask = mask_for_keys(stage, heads.mask, keys);
      heads.covered_keys = heads.mask.layout.shape.back();
    }
    heads.add_step_by_groups(stage, scale,
                             {.softcap = static_cast<float>(std::max(softcap, 0.0)),
                              .keys_before = keys_within(window.left),
                              .keys_after = window.causal ? 0 : keys_within(window.right),
                              .masking = {.overrides_scores = true, .zeroes_masked_rows = true}});
    return kBound;
  }
};

OrDecline<Lowering> lower_standard(const Operands& op, const Context& /*context*/) {
  const Node& node = op.node();
  const StandardAttention bind{AttentionAttributes::read(op), node, op.version() >= 24};
  const DType softmax_type = bind.softmax_type.value_or(DType::kFloat);
  if (softmax_type != DType::kFloat) return decline("a softmax in {} is not supported", softmax_type);
  return lowering_with_all_inputs(node, {node.output(1), node.output(2)}, bind, kAttentionLowering);
}

// What com.microsoft's two operators do once they have queries, keys and values.
struct ContribMasks {
  const Node& node;
  const ContribAttentionAttributes& attention;
  std::optional<MaskForm> form;  // of the integer mask
  bool grows;

  static OrDecline<ContribMasks> check(const StageBuilder& stage, const Node& node,
                                       const ContribAttentionAttributes& attention,
                                       std::initializer_list<size_t> caches, int64_t keys) {
    if (const auto why = check_types(stage, node, {attention.score_bias_input})) return *why;
    if (const auto why = check_types(stage, node, {attention.mask_input}, DType::kInt32)) return *why;
    std::optional<MaskForm> form;
    if (const Value* mask = node.input(attention.mask_input)) {
      const Ints& shape = stage.shape(mask);
      const int64_t batch = stage.result_shape()[0];
      if (shape == Ints{batch, keys} || shape == Ints{batch, stage.result_shape()[1], keys})
        form = MaskForm::kFlags;
      if (shape == Ints{batch}) form = MaskForm::kEnds;
      if (shape == Ints{2 * batch}) form = MaskForm::kEndsAndStarts;
      if (!form) return unsupported_mask(stage, mask, keys);
    }
    const OrDecline<bool> grows =
        form == MaskForm::kFlags
            ? has_growing_cache(stage, node, caches, {attention.score_bias_input, attention.mask_input})
            : has_growing_cache(stage, node, caches, {attention.score_bias_input});
    if (!grows) return grows.why();
    return ContribMasks{node, attention, form, *grows};
  }

  void add_step(StageBuilder& stage, AttentionOperands heads) const {
    const int64_t keys = heads.keys.layout.shape[2];
    heads.grows = grows;
    if (const Value* bias = node.input(attention.score_bias_input))
      heads.mask = mask_for_keys(stage, float_mask(stage, bias), keys);
    if (form) {
      const Value* mask = node.input(attention.mask_input);
      const int64_t rows = stage.shape(mask).size() == 3 ? stage.shape(mask)[1] : 1;
      heads.penalties = penalties_of(stage, mask, *form, {stage.result_shape()[0], 1, rows, keys},
                                     static_cast<float>(attention.padding_penalty));
    }
    heads.add_step_by_groups(stage, attention.scale,
                             {.keys_after = attention.causal ? 0 : kernels::Attention::kAllKeys,
                              .masking = {.zeroes_masked_rows = true, .future_is_lowest = attention.causal}});
  }
};

struct MultiHeadAttention : MultiHeadAttentionAttributes {
  const Node& node;

  // The input that holds these heads. Packed ones are [batch, length, heads, 2 or 3, size].
  Input holder_of(Input input) const { return node.input(input) ? input : node.input(kKey) ? kKey : kQuery; }

  StridedSlot fresh_heads(StageBuilder& stage, Input input) const {
    const Value* source = node.input(holder_of(input));
    const Ints& shape = stage.shape(source);
    if (shape.size() == 5) {
      const Strided packed = Strided::dense(shape).permuted({0, 2, 1, 4});
      return {stage.read(source).advanced(static_cast<int64_t>(input - holder_of(input)) * shape[4]), packed};
    }
    StridedSlot heads = by_head(stage, source, attention.heads);
    // Keys and values that are split into heads have their bias in them.
    if (!node.input(kBias) || shape.size() == 4) return heads;
    const int64_t first = static_cast<int64_t>(input) * stage.shape(node.input(kQuery))[2];
    const Slot biased = stage.scratch(element_count(shape));
    stage.add({runtime::Elementwise{shape[0] * shape[1], shape[2]},
               {heads.slot},
               {biased},
               {.shift = stage.read(node.input(kBias)).advanced(first)}});
    return {biased, heads.layout};
  }

  BindResult operator()(StageBuilder& stage) const {
    if (const auto why = check_types(stage, node, {kQuery, kKey, kValue, kBias, kPastKey, kPastValue}))
      return *why;
    if (const auto why = check_not_empty(stage, node, {kQuery, kKey, kValue})) return *why;
    const int64_t past = cached_rows(stage, node.input(kPastKey));
    const Ints& keys = stage.shape(node.input(holder_of(kKey)));
    const OrDecline<ContribMasks> masks = ContribMasks::check(stage, node, attention, {kPastKey, kPastValue},
                                                              past + keys[keys.size() == 4 ? 2 : 1]);
    if (!masks) return masks.why();
    const auto with_past = [&](Input input, Input cache) {
      return after_past(stage, fresh_heads(stage, input), node.input(cache), node.output(input));
    };
    masks->add_step(stage, {.queries = fresh_heads(stage, kQuery),
                            .keys = with_past(kKey, kPastKey),
                            .values = with_past(kValue, kPastValue),
                            .past = past});
    return kBound;
  }
};

OrDecline<Lowering> lower_multi_head(const Operands& op, const Context& /*context*/) {
  const Node& node = op.node();
  const MultiHeadAttention bind{MultiHeadAttentionAttributes::read(op), node};
  if (is_needed(node.output(3))) return decline("the output 'qk' is not supported");
  if (op.has_input(MultiHeadAttention::kBias) && !op.has_input(MultiHeadAttention::kValue))
    return decline("a bias for packed inputs is not supported");
  return lowering_with_all_inputs(node, {node.output(1), node.output(2)}, bind, kAttentionLowering);
}

// One matrix product gives queries, keys and values.
struct ProjectingAttention : ProjectingAttentionAttributes {
  const Node& node;
  std::optional<PackedMatrix> packed;  // if the weights and the bias are constant
  std::optional<QuantizedProjection> quantized;

  Slot project(StageBuilder& stage, int64_t width) const {
    const Ints& input = stage.shape(node.input(kInput));
    const int64_t tokens = input[0] * input[1];
    const Slot projected = stage.scratch(tokens * width);
    if (quantized) {
      quantized->add_step(stage, projected);
      return projected;
    }
    const Slot x = stage.read(node.input(kInput));
    if (packed) {
      stage.add(packed->step(stage, tokens, x, projected));
      return projected;
    }
    const runtime::MultiplyMatrices product{.product = {tokens, input[2], width, width},
                                            .a = {{}, {input[2], 1}},
                                            .b = {{}, {width, 1}},
                                            .addend = {0, 1}};
    stage.add({product,
               {x, stage.read(node.input(kWeights)), stage.read_if_given(node.input(kBias))},
               {projected}});
    return projected;
  }

  // The cache stacks the keys on the values.
  void append_to_cache(StageBuilder& stage, AttentionOperands& heads) const {
    const Ints fresh = heads.keys.layout.shape;
    const int64_t floats_per_row = fresh[0] * fresh[1] * fresh[3];
    const int64_t half = floats_per_row * (heads.past + fresh[2]);
    CacheSlots cache = CacheSlots::open(stage, node.input(past_input), node.output(1), 2 * half);
    heads.keys = cache.append(stage, heads.keys);
    cache.past = cache.past.advanced(floats_per_row * heads.past);
    cache.present = cache.present.advanced(half);
    heads.values = cache.append(stage, heads.values);
  }

  BindResult operator()(StageBuilder& stage) const {
    if (const auto why = check_types(stage, node, {kBias, past_input})) return *why;
    if (const auto why = quantized ? quantized->check(stage) : check_types(stage, node, {kInput, kWeights}))
      return *why;
    if (const auto why = check_not_empty(stage, node, {kInput, kWeights})) return *why;
    const Ints& input = stage.shape(node.input(kInput));
    const int64_t past = cached_rows(stage, node.input(past_input));
    const int64_t width = stage.shape(node.input(kWeights))[1];
    const Ints widths = stated_widths.empty() ? Ints(3, width / 3) : stated_widths;
    if (widths[0] == 0) return decline("the queries are empty");
    const OrDecline<ContribMasks> masks =
        ContribMasks::check(stage, node, attention, {past_input}, past + input[1]);
    if (!masks) return masks.why();

    const Slot projected = project(stage, width);
    const auto part = [&](int64_t first, int64_t count) {
      const int64_t size = count / attention.heads;
      return StridedSlot{projected.advanced(first),
                         {{input[0], attention.heads, input[1], size}, {input[1] * width, size, width, 1}}};
    };
    AttentionOperands heads{.queries = part(0, widths[0]),
                            .keys = part(widths[0], widths[1]),
                            .values = part(widths[0] + widths[1], widths[2]),
                            .past = past};
    if (past > 0 || is_needed(node.output(1))) append_to_cache(stage, heads);
    masks->add_step(stage, heads);
    return kBound;
  }
};

std::optional<PackedMatrix> packed_projection(const Node& node, const Context& context) {
  const auto weights = MatrixWeights::find(node.input(ProjectingAttention::kWeights), false, context);
  if (!weights) return std::nullopt;
  FilterAffine affine(weights->filters);
  if (append_bias(affine, node, context, 1).has_value()) return std::nullopt;
  return PackedMatrix(*weights, affine, context);
}

OrDecline<Lowering> lower_projecting(const Operands& op, const Context& context) {
  const Node& node = op.node();
  const ProjectingAttention bind{ProjectingAttentionAttributes::read(op), node,
                                 packed_projection(node, context)};
  return lowering_with_all_inputs(node, {node.output(1)}, bind, kAttentionLowering);
}

OrDecline<Lowering> lower_quantized_attention(const Operands& op, const Context& context) {
  const Node& node = op.node();
  const OrDecline<QuantizedProjection> projection = QuantizedProjection::of(node, context);
  if (!projection) return projection.why();
  const ProjectingAttention bind{ProjectingAttentionAttributes::read(op), node, std::nullopt, *projection};
  return lowering_with_all_inputs(node, {node.output(1)}, bind, kAttentionLowering);
}

constexpr Rule kAttentionRules[] = {
    {"Attention", lower_standard},
    {"Attention", lower_projecting, kMicrosoftDomain},
    {"MultiHeadAttention", lower_multi_head, kMicrosoftDomain},
    {"QAttention", lower_quantized_attention, kMicrosoftDomain},
};

}  // namespace

Family attention_family() { return {kAttentionRules}; }

}  // namespace nnferry::engine
