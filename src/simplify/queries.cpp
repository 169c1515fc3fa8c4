#include "simplify/queries.h"

#include <algorithm>

#include "simplify/edit.h"

namespace nnferry::simplify {

bool all_equal(const Ints& values, int64_t wanted) {
  return std::ranges::all_of(values, [&](int64_t value) { return value == wanted; });
}

const Node* sole_producer(const Value* value) {
  const Node* node = value != nullptr ? value->producer() : nullptr;
  return node != nullptr ? sole_producer_of(value, node->op_type) : nullptr;
}

bool is_filled_with(const Value* value, double wanted) {
  constexpr int64_t kMaxScannedElements = 1 << 20;
  const std::optional<Tensor>& constant = value->fact.constant;
  if (producer_of(value, "DequantizeLinear") != nullptr) return false;  // it must stay
  if (!constant || constant->size() > kMaxScannedElements) return false;
  return std::ranges::all_of(constant->as<double>(), [&](double element) { return element == wanted; });
}

Ints permutation_of(const Node& transpose) {
  const NodeOperands op(transpose);
  if (op.has("perm")) return normalize_axes(op.integers("perm"), std::ssize(op.integers("perm")));
  Ints order = iota(op.rank(0));
  std::ranges::reverse(order);
  return order;
}

int64_t axis_of(const Node& node) {
  const NodeOperands op(node);
  return normalize_axis(op.integer("axis"), op.rank(0));
}

Ints pad_amounts(const Operands& pad) {
  const int64_t rank = pad.rank(0);
  const Ints stated = pad.integers("pads");
  const Ints axes = pad.has("axes") ? normalize_axes(pad.integers("axes"), rank) : iota(rank);
  require(stated.size() == 2 * axes.size(), "each axis needs two amounts");
  Ints amounts(2 * rank);
  for (size_t i = 0; i < axes.size(); ++i) {
    amounts[axes[i]] = stated[i];
    amounts[rank + axes[i]] = stated[axes.size() + i];
  }
  return amounts;
}

bool may_refer_by_name(const Model& model) {
  return imported_opset(model.opsets, "ai.onnx.preview.training").has_value();
}

// newest_opset() is too slow to call for every node and pass, so it is only the fallback.
int opset_of(const Model& model) {
  const std::optional<int64_t> imported = imported_opset(model.opsets);
  return imported ? static_cast<int>(*imported) : newest_opset();
}

Values split_into(Builder& builder, Value* data, int64_t axis, const Ints& lengths) {
  if (builder.opset() < 13)
    return builder.op_with_outputs(lengths.size(), "Split", {data}, {{"axis", axis}, {"split", lengths}});
  return builder.op_with_outputs(lengths.size(), "Split", {data, builder.ints(lengths)}, {{"axis", axis}});
}

}  // namespace nnferry::simplify
