// The attention operators: the standard's and ONNX Runtime's.

#include <cmath>
#include <limits>

#include "engine/lowering/attention/heads.h"
#include "engine/lowering/optional_operands.h"
#include "ops/attention/attention_attributes.h"

namespace nnferry::engine {
namespace {

using runtime::Slot;

StridedSlot by_head(StageBuilder& stage, const Value* value, int64_t heads) {
  return {stage.read(value), Strided::by_head(stage.shape(value), heads)};
}

// The sequence length of a KV cache, which is its second last axis.
int64_t cached_rows(const StageBuilder& stage, const Value* cache) {
  return cache ? stage.shape(cache).end()[-2] : 0;
}

// Appends new keys or values to `past` cached ones. The result is written to `present`, unless that is empty.
StridedSlot appended(StageBuilder& stage, const StridedSlot& fresh, Slot cached, int64_t past, Slot present) {
  if (past == 0 && !present) return fresh;
  Ints shape = fresh.layout.shape;
  const runtime::AppendRows kernel{{shape[0], shape[1]}, fresh.layout.matrices(2), past, shape[2], shape[3]};
  shape[2] += past;
  if (!present) present = stage.scratch(element_count(shape));
  stage.add({kernel, {fresh.slot, cached}, {present}});
  return {present, Strided::dense(shape)};
}

Slot result_if_needed(StageBuilder& stage, const Value* value) {
  return is_needed(value) ? stage.new_result(value, Layout::kPlain) : Slot{};
}

StridedSlot after_past(StageBuilder& stage, const StridedSlot& fresh, const Value* past,
                       const Value* present) {
  return appended(stage, fresh, stage.read_if_given(past), cached_rows(stage, past),
                  result_if_needed(stage, present));
}

// The mask as floats to add to the scores. A bool or int32 mask is converted.
StridedSlot additive_mask(StageBuilder& stage, const Value* mask, float penalty) {
  const Strided layout = Strided::dense(stage.shape(mask));
  if (stage.dtype(mask) == DType::kFloat) return {stage.read(mask), layout};
  const int64_t count = element_count(layout.shape);
  const Slot slot = stage.scratch(count);
  stage.add({runtime::MaskFromFlags{count, stage.dtype(mask) == DType::kBool, penalty},
             {stage.read(mask)},
             {slot}});
  return {slot, layout};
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

// `heads` has operands of the form [batch, heads, length, size], and keys that are not yet transposed.
void attend_in_groups(StageBuilder& stage, AttentionOperands heads, std::optional<double> scale,
                      kernels::Attention attention) {
  const int64_t groups = heads.keys.layout.shape[1];
  attention.factor =
      static_cast<float>(scale.value_or(1 / std::sqrt(static_cast<double>(heads.keys.layout.shape[3]))));
  heads.keys.layout = heads.keys.layout.permuted({0, 1, 3, 2});
  heads.output = Strided::by_head(stage.result_shape(), heads.queries.layout.shape[1]);
  for (Strided* layout :
       {&heads.queries.layout, &heads.keys.layout, &heads.values.layout, &heads.mask.layout, &heads.output}) {
    while (layout->shape.size() < 4) *layout = layout->with_axis_at(0);
    *layout = layout->split(1, layout->shape[1] == 1 ? 1 : groups);
  }
  heads.add_step(stage, attention);
}

struct StandardAttention : AttentionAttributes {
  const Node& node;

  BindResult operator()(StageBuilder& stage) const {
    if (const auto why = check_types(stage, node, {kQuery, kKey, kValue, kPastKey, kPastValue})) return *why;
    if (const auto why = check_not_empty(stage, node, {kQuery, kKey, kValue})) return *why;
    const int64_t past = cached_rows(stage, node.input(kPastKey));
    const int64_t keys = past + stage.shape(node.input(kKey)).end()[-2];
    const Value* mask = node.input(kMask);
    if (mask && stage.shape(mask).back() != keys) return unsupported_mask(stage, mask, keys);
    if (mask && stage.dtype(mask) != DType::kFloat && stage.dtype(mask) != DType::kBool)
      return unsupported_mask(stage, mask, keys);
    const auto with_past = [&](Input input, Input cache) {
      return after_past(stage, by_head(stage, node.input(input), key_heads), node.input(cache),
                        node.output(input));
    };
    const AttentionOperands heads{.queries = by_head(stage, node.input(kQuery), query_heads),
                                  .keys = with_past(kKey, kPastKey),
                                  .values = with_past(kValue, kPastValue),
                                  .mask = mask ? additive_mask(stage, mask, -INFINITY) : StridedSlot{},
                                  .valid_keys = stage.read_if_given(node.input(kValidKeys)),
                                  .past = past};
    attend_in_groups(
        stage, heads, scale,
        {.causal = window.causal, .masking = {.overrides_scores = true, .zeroes_masked_rows = true}});
    return kBound;
  }
};

OrDecline<Lowering> lower_standard(const Operands& op, const Context& /*context*/) {
  const Node& node = op.node();
  const StandardAttention bind{AttentionAttributes::read(op), node};
  if (bind.window.is_sliding()) return decline("a sliding window is not supported");
  if (bind.softcap > 0) return decline("'softcap' is not supported");
  const DType softmax_type = bind.softmax_type.value_or(DType::kFloat);
  if (softmax_type != DType::kFloat) return decline("a softmax in {} is not supported", softmax_type);
  return lowering_with_all_inputs(node, {node.output(1), node.output(2)}, bind,
                                  {.any_type = true, .takes_empty = true});
}

// Declines unless one of com.microsoft's two operators has at most one mask, with an entry for each key.
std::optional<Decline> check_contrib_mask(const StageBuilder& stage, const Node& node,
                                          const ContribAttentionAttributes& attention, int64_t keys) {
  const Value* bias = node.input(ContribAttentionAttributes::kScoreBias);
  const Value* flags = node.input(attention.mask_input);
  if (bias && flags) return decline("a mask together with an attention bias is not supported");
  const Value* mask = bias ? bias : flags;
  if (!mask) return std::nullopt;
  const Ints& output = stage.result_shape();
  const Ints& shape = stage.shape(mask);
  const bool fits = bias ? stage.dtype(bias) == DType::kFloat && shape.back() == keys
                         : stage.dtype(flags) == DType::kInt32 &&
                               (shape == Ints{output[0], keys} || shape == Ints{output[0], output[1], keys});
  if (!fits) return unsupported_mask(stage, mask, keys);
  return std::nullopt;
}

void add_contrib_attention(StageBuilder& stage, const Node& node, const ContribAttentionAttributes& attention,
                           AttentionOperands operands) {
  const Value* flags = node.input(attention.mask_input);
  if (const Value* mask = flags ? flags : node.input(ContribAttentionAttributes::kScoreBias)) {
    operands.mask = additive_mask(stage, mask, static_cast<float>(attention.padding_penalty));
    while (operands.mask.layout.shape.size() < 4) operands.mask.layout = operands.mask.layout.with_axis_at(1);
  }
  const kernels::Masking masking{.zeroes_masked_rows = true,
                                 .future_score = std::numeric_limits<float>::lowest()};
  attend_in_groups(stage, operands, attention.scale, {.causal = attention.causal, .masking = masking});
}

struct MultiHeadAttention : MultiHeadAttentionAttributes {
  const Node& node;

  BindResult operator()(StageBuilder& stage) const {
    if (const auto why = check_types(stage, node, {kQuery, kKey, kValue, kPastKey, kPastValue})) return *why;
    if (const auto why = check_not_empty(stage, node, {kQuery, kKey, kValue})) return *why;
    const int64_t past = cached_rows(stage, node.input(kPastKey));
    const int64_t fresh = stage.shape(node.input(kKey)).end()[-2];
    if (const auto why = check_contrib_mask(stage, node, attention, past + fresh)) return *why;
    const int64_t queries = stage.result_shape()[1];
    if (attention.causal && fresh != queries)
      return decline("causal attention of {} queries to {} new keys is not supported", queries, fresh);
    const auto with_past = [&](Input input, Input cache) {
      return after_past(stage, by_head(stage, node.input(input), attention.heads), node.input(cache),
                        node.output(input));
    };
    add_contrib_attention(stage, node, attention,
                          {.queries = by_head(stage, node.input(kQuery), attention.heads),
                           .keys = with_past(kKey, kPastKey),
                           .values = with_past(kValue, kPastValue),
                           .past = past});
    return kBound;
  }
};

OrDecline<Lowering> lower_multi_head(const Operands& op, const Context& /*context*/) {
  const Node& node = op.node();
  if (op.has_input(MultiHeadAttention::kBias)) return decline("the input 'bias' is not supported");
  if (!op.has_input(MultiHeadAttention::kValue)) return decline("packed inputs are not supported");
  if (is_needed(node.output(3))) return decline("the output 'qk' is not supported");
  const MultiHeadAttention bind{MultiHeadAttentionAttributes::read(op), node};
  return lowering_with_all_inputs(node, {node.output(1), node.output(2)}, bind,
                                  {.any_type = true, .takes_empty = true});
}

// One matrix product gives queries, keys and values.
struct ProjectingAttention : ProjectingAttentionAttributes {
  const Node& node;

  BindResult operator()(StageBuilder& stage) const {
    if (const auto why = check_types(stage, node, {kInput, kWeights, kBias, kPast})) return *why;
    const Ints& input = stage.shape(node.input(kInput));
    const int64_t past = cached_rows(stage, node.input(kPast));
    const int64_t width = stage.result_shape()[2];
    if (const auto why = check_not_empty(stage, node, {kInput})) return *why;
    if (const auto why = check_contrib_mask(stage, node, attention, past + input[1])) return *why;

    const int64_t tokens = input[0] * input[1];
    const Slot projected = stage.scratch(tokens * 3 * width);
    const runtime::MultiplyMatrices product{.product = {tokens, input[2], 3 * width, 3 * width},
                                            .a = {{}, {input[2], 1}},
                                            .b = {{}, {3 * width, 1}},
                                            .addend = {0, 1}};
    stage.add({product,
               {stage.read(node.input(kInput)), stage.read(node.input(kWeights)),
                stage.read_if_given(node.input(kBias))},
               {projected}});
    Strided layout = Strided::by_head({input[0], input[1], 3 * width}, 3 * attention.heads);
    layout.shape[1] = attention.heads;
    const Slot cached = stage.read_if_given(node.input(kPast));
    const Slot present = result_if_needed(stage, node.output(1));
    const auto with_past = [&](int64_t half) {
      return appended(stage, {projected.advanced((1 + half) * width), layout},
                      cached.advanced(half * input[0] * past * width), past,
                      present.advanced(half * input[0] * (past + input[1]) * width));
    };
    add_contrib_attention(
        stage, node, attention,
        {.queries = {projected, layout}, .keys = with_past(0), .values = with_past(1), .past = past});
    return kBound;
  }
};

OrDecline<Lowering> lower_projecting(const Operands& op, const Context& /*context*/) {
  const ProjectingAttention bind{ProjectingAttentionAttributes::read(op), op.node()};
  const Ints& widths = bind.stated_widths;
  if (!widths.empty() && widths != Ints(3, widths[0]))
    return decline("the unequal 'qkv_hidden_sizes' {} are not supported", widths);
  return lowering_with_all_inputs(op.node(), {op.node().output(1)}, bind,
                                  {.any_type = true, .takes_empty = true});
}

constexpr Rule kAttentionRules[] = {
    {"Attention", lower_standard},
    {"Attention", lower_projecting, kMicrosoftDomain},
    {"MultiHeadAttention", lower_multi_head, kMicrosoftDomain},
};

}  // namespace

Family attention_family() { return {kAttentionRules}; }

}  // namespace nnferry::engine
