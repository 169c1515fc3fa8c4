#include "ops/attention/attention_traits.h"

#include "ops/traits/cost.h"

namespace nnferry {
namespace {

// A bias or mask of the scores has a batch axis only at full rank.
constexpr BatchedInput batched_score_bias(size_t position) { return {position, 4, true}; }

// Each key is multiplied with all queries, and each value contributes to all outputs.
Dim cost_for_keys(const Operands& op, const Dim& keys) {
  return keys * (product(op.shape(0)) + product(result_shape(op)));
}

Dim cached_keys(const Operands& op, size_t position) {
  return op.has_input(position) ? size_at(op.shape(position), -2) : 0;
}

// Attention and QAttention have their inputs in different places.
size_t position_by_name(const Operands& op, std::string_view input) {
  return op.node().schema->input_position(input).value();
}

}  // namespace

AxisMap attention_axes(const AxisQuery& query) {
  return with_batch_first(query, {{0}, {1}, {2}, batched_score_bias(3), {4}, {5}, {6}});
}

AxisMap projecting_attention_axes(const AxisQuery& query) {
  std::vector<BatchedInput> inputs = {{0}, {position_by_name(query.op, "mask_index")}};
  if (query.op.has("attention_bias")) inputs.push_back(batched_score_bias(5));
  AxisMap axes = with_batch_first(query, inputs);
  // The cache stacks the keys on the values, so its batch axis comes second.
  axes.inputs[position_by_name(query.op, "past")] = {1};
  axes.outputs = {0, 1};
  return axes;
}

AxisMap multi_head_attention_axes(const AxisQuery& query) {
  return with_batch_first(query, {{0}, {1}, {2}, {4}, batched_score_bias(5), {6}, {7}});
}

AxisMap group_query_attention_axes(const AxisQuery& query) {
  return with_batch_first(query, {{0}, {1}, {2}, {3}, {4}, {5}, {9}, batched_score_bias(10), {16}});
}

Dim attention_cost(const Operands& op) {
  return cost_for_keys(op, size_at(op.shape(1), -2) + cached_keys(op, 4));
}

// It projects its input to queries, keys and values first.
Dim projecting_attention_cost(const Operands& op) {
  const Dim tokens = count_without_last(op.shape(0));
  const Dim keys = size_at(op.shape(0), 1) + cached_keys(op, position_by_name(op, "past"));
  const Ints widths = op.integers("qkv_hidden_sizes");
  const Dim value_width = size_at(result_shape(op), -1);
  return tokens *
         (product(op.shape(1)) + keys * ((widths.empty() ? value_width : widths.front()) + value_width));
}

Dim multi_head_attention_cost(const Operands& op) {
  const bool packed = !op.has_input(1);
  const Dim fresh = packed ? size_at(op.shape(0), 1) : size_at(op.shape(1), op.rank(1) == 4 ? 2 : 1);
  const Dim queries = product(packed ? result_shape(op) : op.shape(0));
  return (fresh + cached_keys(op, 6)) * (queries + product(result_shape(op)));
}

// Queries and values have one head size.
Dim group_query_attention_cost(const Operands& op) {
  return op.dim("total_sequence_length") * 2 * product(result_shape(op));
}

}  // namespace nnferry
