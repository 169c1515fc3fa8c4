// The attention operators: the standard's and ONNX Runtime's.

#include <cmath>
#include <limits>

#include "engine/lowering/attention/heads.h"
#include "engine/lowering/optional_operands.h"

namespace nnferry::engine {
namespace {

using runtime::Slot;

StridedSlot by_head(StageBuilder& stage, const Value* value, int64_t heads) {
  return {stage.read(value), Strided::by_head(stage.shape(value), heads)};
}

// The length of a cache, which is its last axis but one.
int64_t cached_rows(const StageBuilder& stage, const Value* cache) {
  return cache ? stage.shape(cache).end()[-2] : 0;
}

// Keys or values behind `past` cached ones. They are written to `present`, if that is a slot.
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

// Numbers to add to the scores, from such numbers or from flags.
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

bool have_elements(const StageBuilder& stage, const Node& node, std::initializer_list<size_t> inputs) {
  return std::ranges::all_of(inputs, [&](size_t input) {
    return !node.input(input) || element_count(stage.shape(node.input(input))) > 0;
  });
}

// `heads` has operands of the form [batch, heads, length, size], and keys that are not yet turned.
void attend_in_groups(StageBuilder& stage, Heads heads, std::optional<double> scale,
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

struct StandardAttention {
  enum Input : size_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kValidKeys };

  const Node& node;
  int64_t query_heads;
  int64_t key_heads;
  std::optional<double> scale;
  bool causal;

  bool operator()(StageBuilder& stage) const {
    if (!all_floats(stage, node, {kQuery, kKey, kValue, kPastKey, kPastValue})) return false;
    if (!have_elements(stage, node, {kQuery, kKey, kValue})) return false;
    const int64_t past = cached_rows(stage, node.input(kPastKey));
    const int64_t keys = past + stage.shape(node.input(kKey)).end()[-2];
    const Value* mask = node.input(kMask);
    if (mask && stage.shape(mask).back() != keys) return false;
    if (mask && stage.dtype(mask) != DType::kFloat && stage.dtype(mask) != DType::kBool) return false;
    const auto with_past = [&](Input input, Input cache) {
      return after_past(stage, by_head(stage, node.input(input), key_heads), node.input(cache),
                        node.output(input));
    };
    const Heads heads{.queries = by_head(stage, node.input(kQuery), query_heads),
                      .keys = with_past(kKey, kPastKey),
                      .values = with_past(kValue, kPastValue),
                      .mask = mask ? additive_mask(stage, mask, -INFINITY) : StridedSlot{},
                      .valid_keys = stage.read_if_given(node.input(kValidKeys)),
                      .past = past};
    attend_in_groups(stage, heads, scale,
                     {.causal = causal, .masking = {.hides = true, .zeroes_blind_rows = true}});
    return true;
  }
};

std::optional<Lowering> lower_standard(const Operands& op, const Context& /*context*/) {
  const auto in_floats = static_cast<int64_t>(DType::kFloat);
  const bool has_window =
      op.integer("left_window_size", -1) != -1 || op.integer("right_window_size", -1) != -1;
  if (has_window || op.real("softcap") > 0 || op.integer("softmax_precision", in_floats) != in_floats) {
    return std::nullopt;
  }
  const Node& node = op.node();
  const StandardAttention bind{node, op.integer("q_num_heads", 0), op.integer("kv_num_heads", 0),
                               op.has("scale") ? std::optional(op.real("scale")) : std::nullopt,
                               op.flag("is_causal")};
  return lowering_with_all_inputs(node, {node.output(1), node.output(2)}, bind,
                                  {.any_type = true, .takes_empty = true});
}

// What ONNX Runtime's two operators share.
struct VendorsAttention {
  static constexpr size_t kScoreBias = 5;

  const Node& node;
  const Value* flags;
  int64_t heads;
  std::optional<double> scale;
  float penalty;
  bool causal;

  static VendorsAttention read(const Operands& op, size_t flags_input) {
    const double scale = op.real("scale", 0);
    return {op.node(),
            op.node().input(flags_input),
            op.integer("num_heads"),
            scale != 0 ? std::optional(scale) : std::nullopt,
            static_cast<float>(op.real("mask_filter_value", -10000)),
            op.integer("unidirectional") == 1};
  }

  // Whether there is at most one mask, with an entry for each key.
  bool takes_mask(const StageBuilder& stage, int64_t keys) const {
    const Value* bias = node.input(kScoreBias);
    if (bias) return !flags && stage.dtype(bias) == DType::kFloat && stage.shape(bias).back() == keys;
    if (!flags) return true;
    const Ints& output = stage.result_shape();
    const Ints& shape = stage.shape(flags);
    return stage.dtype(flags) == DType::kInt32 &&
           (shape == Ints{output[0], keys} || shape == Ints{output[0], output[1], keys});
  }

  void attend(StageBuilder& stage, Heads operands) const {
    if (const Value* mask = flags ? flags : node.input(kScoreBias)) {
      operands.mask = additive_mask(stage, mask, penalty);
      while (operands.mask.layout.shape.size() < 4)
        operands.mask.layout = operands.mask.layout.with_axis_at(1);
    }
    const kernels::Masking masking{.zeroes_blind_rows = true,
                                   .unseen_score = std::numeric_limits<float>::lowest()};
    attend_in_groups(stage, operands, scale, {.causal = causal, .masking = masking});
  }
};

struct MultiHeadAttention : VendorsAttention {
  enum Input : size_t { kQuery, kKey, kValue, kBias, kFlags, kPastKey = 6, kPastValue };

  bool operator()(StageBuilder& stage) const {
    if (!all_floats(stage, node, {kQuery, kKey, kValue, kPastKey, kPastValue})) return false;
    if (!have_elements(stage, node, {kQuery, kKey, kValue})) return false;
    const int64_t past = cached_rows(stage, node.input(kPastKey));
    const int64_t fresh = stage.shape(node.input(kKey)).end()[-2];
    if (!takes_mask(stage, past + fresh) || (causal && fresh != stage.result_shape()[1])) return false;
    const auto with_past = [&](Input input, Input cache) {
      return after_past(stage, by_head(stage, node.input(input), heads), node.input(cache),
                        node.output(input));
    };
    attend(stage, {.queries = by_head(stage, node.input(kQuery), heads),
                   .keys = with_past(kKey, kPastKey),
                   .values = with_past(kValue, kPastValue),
                   .past = past});
    return true;
  }
};

std::optional<Lowering> lower_multi_head(const Operands& op, const Context& /*context*/) {
  const Node& node = op.node();
  if (op.has_input(MultiHeadAttention::kBias)) return std::nullopt;
  const MultiHeadAttention bind{VendorsAttention::read(op, MultiHeadAttention::kFlags)};
  return lowering_with_all_inputs(node, {node.output(1), node.output(2)}, bind,
                                  {.any_type = true, .takes_empty = true});
}

// One product gives queries, keys and values. The cache stacks the keys on the values.
struct ProjectingAttention : VendorsAttention {
  enum Input : size_t { kInput, kWeights, kBias, kFlags, kPast };

  bool operator()(StageBuilder& stage) const {
    if (!all_floats(stage, node, {kInput, kWeights, kBias, kPast})) return false;
    const Ints& input = stage.shape(node.input(kInput));
    const int64_t past = cached_rows(stage, node.input(kPast));
    const int64_t width = stage.result_shape()[2];
    if (input[2] == 0 || !takes_mask(stage, past + input[1])) return false;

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
    Strided layout = Strided::by_head({input[0], input[1], 3 * width}, 3 * heads);
    layout.shape[1] = heads;
    const Slot cached = stage.read_if_given(node.input(kPast));
    const Slot present = result_if_needed(stage, node.output(1));
    const auto with_past = [&](int64_t half) {
      return appended(stage, {projected.advanced((1 + half) * width), layout},
                      cached.advanced(half * input[0] * past * width), past,
                      present.advanced(half * input[0] * (past + input[1]) * width));
    };
    attend(stage,
           {.queries = {projected, layout}, .keys = with_past(0), .values = with_past(1), .past = past});
    return true;
  }
};

std::optional<Lowering> lower_projecting(const Operands& op, const Context& /*context*/) {
  const Ints widths = op.integers("qkv_hidden_sizes");
  if (!widths.empty() && widths != Ints(3, widths[0])) return std::nullopt;
  const ProjectingAttention bind{VendorsAttention::read(op, ProjectingAttention::kFlags)};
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
