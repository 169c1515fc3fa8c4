// Removes nodes that return one of their inputs unchanged.
#include <algorithm>

#include "ops/traits/query.h"
#include "simplify/pass.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

bool keeps_shape(const Node& node, const Value* input) {
  return input->fact.shape && input->fact.shape == node.output()->fact.shape;
}

// The operand that is x in `x op number`, if the result has its shape.
Value* beside_constant(const Node& node, double number, bool commutes) {
  for (int side = 0; side < (commutes ? 2 : 1); ++side) {
    Value* kept = node.input(side);
    const Value* other = node.input(1 - side);
    if ((other->fact.rank() == 0 || keeps_shape(node, kept)) && is_filled_with(other, number)) return kept;
  }
  return nullptr;
}

// The x of -x or x * -1.
Value* negated_by(const Node* node) {
  if (node == nullptr) return nullptr;
  if (node->is("Mul")) return beside_constant(*node, -1, true);
  return node->is("Neg") ? node->input(0) : nullptr;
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

// Concat, or an element-wise operator that takes any number of inputs.
bool is_variadic(const Node& node) {
  return node.is("Concat") ||
         (has_class(node, OpClass::kElementwise) && node.schema->inputs.front().variadic);
}

bool passes_first_input(const Node& node) {
  const NodeOperands op(node);
  if (is_variadic(node)) return node.inputs().size() == 1;
  if (has_class(node, OpClass::kReshape) || is_any_of(node, {"Expand", "Tile"}))
    return keeps_shape(node, node.input(0));
  if (has_class(node, OpClass::kCast)) return casts_to_own_type(node);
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
  // An Identity before a graph output gives it its name.
  return node.is("Identity") && !node.output()->is_output();
}

// Adding zero turns -0 into +0, which decides the sign of a quotient.
bool may_clear_a_sign(const Node& node) {
  return is_float(node.output()->fact.dtype) &&
         std::ranges::any_of(node.output()->uses(), [](const Use& use) {
           return use.node->is("Reciprocal") || (use.node->is("Div") && use.position == 1);
         });
}

Value* unchanged_input(const Node& node) {
  if (node.is("Add") && may_clear_a_sign(node)) return nullptr;
  if (const Value* negated = negated_by(&node)) {
    if (Value* original = negated_by(negated->producer())) return original;
  }
  if (is_any_of(node, {"Add", "Or", "Xor"})) return beside_constant(node, 0, true);
  if (is_any_of(node, {"Mul", "And"})) return beside_constant(node, 1, true);
  if (is_any_of(node, {"Div", "Pow"})) return beside_constant(node, 1, false);
  if (node.is("Sub")) return beside_constant(node, 0, false);
  if (node.is("Where")) return chosen_by_where(node);
  if (node.is("Not")) {
    const Node* inner = producer_of(node.input(0), "Not");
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
