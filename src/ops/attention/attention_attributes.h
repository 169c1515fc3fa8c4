#pragma once

// The attributes and input positions of the attention operators, for their reference kernels and the engine.
// Reading them needs no shapes.

#include <optional>

#include "ops/core/operands.h"

namespace nnferry {

std::optional<double> stated_scale(const Operands& op);
std::optional<DType> stated_softmax_type(const Operands& op);

// The keys that a query sees, by their distance from its own position.
struct KeyWindow {
  static constexpr int64_t kUnbounded = -1;
  int64_t left;
  int64_t right;
  bool causal;  // overrides `right`

  static KeyWindow read(const Operands& op);

  // Whether a query sees the key that lies `ahead` positions after it.
  bool holds(int64_t ahead) const;
};

// The standard's Attention.
struct AttentionAttributes {
  enum Input : size_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kValidKeys };

  int64_t query_heads;  // 0 if not stated; only inputs of rank 3 need the counts
  int64_t key_heads;
  std::optional<double> scale;
  double softcap;
  KeyWindow window;
  std::optional<DType> softmax_type;

  static AttentionAttributes read(const Operands& op);
};

// What com.microsoft's Attention, QAttention and MultiHeadAttention have in common.
struct ContribAttentionAttributes {
  size_t mask_input;
  size_t score_bias_input;  // past all inputs if the operator has none
  int64_t heads;
  std::optional<double> scale;
  double padding_penalty;  // finite, so a query that sees only padding still attends to it
  bool causal;

  static ContribAttentionAttributes read(const Operands& op, std::string_view mask);
};

// com.microsoft's Attention, which projects one input to queries, keys and values. Its cache stacks the keys
// on the values. In QAttention, the input and the weights are quantized.
struct ProjectingAttentionAttributes {
  enum Input : size_t { kInput, kWeights, kBias };
  enum QuantizedInput : size_t { kInputScale = 3, kWeightScale, kInputZeroPoint = 6, kWeightZeroPoint };

  ContribAttentionAttributes attention;
  bool is_quantized;
  size_t past_input;
  Ints stated_widths;  // of queries, keys and values; none if they are equal

  static ProjectingAttentionAttributes read(const Operands& op);
};

// com.microsoft's MultiHeadAttention.
struct MultiHeadAttentionAttributes {
  enum Input : size_t { kQuery, kKey, kValue, kBias, kMask, kPastKey = 6, kPastValue };

  ContribAttentionAttributes attention;

  static MultiHeadAttentionAttributes read(const Operands& op);
};

}  // namespace nnferry
