#include "simplify/queries.h"

#include <algorithm>

#include "simplify/edit.h"

namespace nnferry::simplify {

bool is_any_of(const Node& node, std::initializer_list<std::string_view> op_types) {
  return std::ranges::any_of(op_types, [&](std::string_view op_type) { return node.is(op_type); });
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

bool may_refer_by_name(const Model& model) {
  return imported_opset(model.opsets, "ai.onnx.preview.training").has_value();
}

int opset_of(const Model& model) {
  return static_cast<int>(imported_opset(model.opsets).value_or(newest_opset()));
}

Values split_into(Builder& builder, Value* data, int64_t axis, const Ints& lengths) {
  if (builder.opset() < 13)
    return builder.op_with_outputs(lengths.size(), "Split", {data}, {{"axis", axis}, {"split", lengths}});
  return builder.op_with_outputs(lengths.size(), "Split", {data, builder.ints(lengths)}, {{"axis", axis}});
}

}  // namespace nnferry::simplify
