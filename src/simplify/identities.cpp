// Nodes that hand on one of their inputs unchanged.
#include <algorithm>

#include "simplify/pass.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

constexpr int64_t kMaxScannedElements = 1 << 20;

bool all_equal(const Ints& values, int64_t wanted) {
  return std::ranges::all_of(values, [&](int64_t value) { return value == wanted; });
}

bool is_filled_with(const Value* value, double wanted) {
  const std::optional<Tensor>& constant = value->fact.constant;
  if (!constant || constant->size() > kMaxScannedElements) return false;
  return std::ranges::all_of(constant->as<double>(), [&](double element) { return element == wanted; });
}

bool keeps_shape(const Node& node, const Value* input) {
  return input->fact.shape && input->fact.shape == node.output()->fact.shape;
}

// The operand that is left of `x op neutral`.
Value* beside_neutral(const Node& node, double neutral, bool commutes) {
  for (int side = 0; side < (commutes ? 2 : 1); ++side) {
    Value* kept = node.input(side);
    const Value* other = node.input(1 - side);
    if ((other->fact.rank() == 0 || keeps_shape(node, kept)) && is_filled_with(other, neutral)) return kept;
  }
  return nullptr;
}

Value* chosen_by_where(const Node& node) {
  for (const int side : {1, 2}) {
    if (keeps_shape(node, node.input(side)) && is_filled_with(node.input(0), side == 1 ? 1 : 0))
      return node.input(side);
  }
  return nullptr;
}

// A Cast to a narrow float type also saturates.
bool casts_to_own_type(const Node& node) {
  const DType type = node.input(0)->fact.dtype;
  return type != DType::kUnknown && type == node.output()->fact.dtype &&
         (!is_float(type) || bit_width(type) > 8);
}

bool gathers_all_in_order(const Node& node) {
  const std::optional<Tensor>& indices = node.input(1)->fact.constant;
  return indices && keeps_shape(node, node.input(0)) && indices->ints() == iota(indices->size());
}

bool passes_first_input(const Node& node) {
  const NodeOperands op(node);
  if (is_any_of(node, {"Concat", "Sum", "Mean", "Min", "Max"})) return node.inputs().size() == 1;
  if (is_any_of(node, {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Expand", "Tile"}))
    return keeps_shape(node, node.input(0));
  if (is_any_of(node, {"Cast", "CastLike"})) return casts_to_own_type(node);
  if (is_any_of(node, {"MaxPool", "AveragePool"})) {
    return all_equal(op.integers("kernel_shape"), 1) && all_equal(op.integers("strides"), 1) &&
           all_equal(op.integers("pads"), 0);
  }
  if (node.is("Dropout")) return op.version() < 7 ? op.flag("is_test") : !op.flag("training_mode");
  if (node.is("Transpose")) return std::ranges::is_sorted(permutation_of(node));
  if (node.is("Pad")) return op.has("pads") && all_equal(op.integers("pads"), 0);
  if (node.is("Split")) return node.outputs().size() == 1;
  if (node.is("Gather")) return gathers_all_in_order(node);
  if (node.is("Slice")) return keeps_shape(node, node.input(0)) && all_equal(op.integers("steps"), 1);
  // An output needs a node that gives it its name.
  return node.is("Identity") && !node.output()->is_output();
}

Value* unchanged_input(const Node& node) {
  if (is_any_of(node, {"Add", "Or", "Xor"})) return beside_neutral(node, 0, true);
  if (is_any_of(node, {"Mul", "And"})) return beside_neutral(node, 1, true);
  if (is_any_of(node, {"Div", "Pow"})) return beside_neutral(node, 1, false);
  if (node.is("Sub")) return beside_neutral(node, 0, false);
  if (node.is("Where")) return chosen_by_where(node);
  if (is_any_of(node, {"Not", "Neg"})) {
    const Node* inner = producer_of(node.input(0), node.op_type);
    return inner != nullptr ? inner->input(0) : nullptr;
  }
  return passes_first_input(node) ? node.input(0) : nullptr;
}

void bypass(Edit& edit) {
  if (edit.node().output() == nullptr) return;
  if (Value* input = unchanged_input(edit.node())) edit.replace_with({input});
}

}  // namespace

Pass identities_pass() {
  return {.name = "identities", .summary = "Removes nodes that change nothing", .rule = bypass};
}

}  // namespace nnferry::simplify
