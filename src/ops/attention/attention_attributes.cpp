#include "ops/attention/attention_attributes.h"

#include "ops/core/contrib_ops.h"

namespace nnferry {
namespace {

// Past all inputs if the operator has no such input.
size_t input_named(const Operands& op, std::string_view name) {
  const Schema& schema = *op.node().schema;
  return schema.input_position(name).value_or(schema.inputs.size());
}

}  // namespace

std::optional<double> stated_scale(const Operands& op) {
  return op.has("scale") ? std::optional(op.real("scale")) : std::nullopt;
}

std::optional<DType> stated_softmax_type(const Operands& op) {
  if (!op.has("softmax_precision")) return std::nullopt;
  const DType type = dtype_from_code(op.integer("softmax_precision"));
  require(is_float(type), "'softmax_precision' is {}; it must be a float type", name_of(type));
  return type;
}

KeyWindow KeyWindow::read(const Operands& op) {
  const int64_t left = op.integer("left_window_size", kUnbounded);
  const int64_t right = op.integer("right_window_size", kUnbounded);
  require(left >= kUnbounded && right >= kUnbounded,
          "the window sizes are {} and {}; each must be -1 or more", left, right);
  return {left, right, op.flag("is_causal")};
}

bool KeyWindow::holds(int64_t ahead) const {
  const int64_t farthest = causal ? 0 : right;
  return (left == kUnbounded || -ahead <= left) && (farthest == kUnbounded || ahead <= farthest);
}

AttentionAttributes AttentionAttributes::read(const Operands& op) {
  return {op.integer("q_num_heads", 0), op.integer("kv_num_heads", 0), stated_scale(op),
          op.real("softcap"),           KeyWindow::read(op),           stated_softmax_type(op)};
}

ContribAttentionAttributes ContribAttentionAttributes::read(const Operands& op, std::string_view mask) {
  refuse_operands(op, {"past_sequence_length", "cache_indirection"});
  const double scale = op.real("scale", 0);
  return {input_named(op, mask),
          input_named(op, "attention_bias"),
          op.integer("num_heads"),
          scale != 0 ? std::optional(scale) : std::nullopt,
          op.real("mask_filter_value", -10000),
          op.integer("unidirectional") == 1};
}

ProjectingAttentionAttributes ProjectingAttentionAttributes::read(const Operands& op) {
  refuse_flags(op, {"do_rotary", "past_present_share_buffer"});
  return {ContribAttentionAttributes::read(op, "mask_index"), op.node().op_type == "QAttention",
          input_named(op, "past"), op.integers("qkv_hidden_sizes")};
}

MultiHeadAttentionAttributes MultiHeadAttentionAttributes::read(const Operands& op) {
  require(op.has_input(kKey) || !op.has_input(kValue), "'value' needs 'key'");
  return {ContribAttentionAttributes::read(op, "key_padding_mask")};
}

}  // namespace nnferry
