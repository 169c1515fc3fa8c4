// Removes operands that only restate a default: zero initial states, and an Expand that broadcasting implies.
#include <algorithm>
#include <optional>

#include "ops/traits/query.h"
#include "simplify/pass.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

bool is_all_zeros(const Value* value) {
  constexpr int kMaxLookBack = 8;
  for (int step = 0; step < kMaxLookBack && !value->fact.constant; ++step) {
    const Node* node = value->producer();
    if (node == nullptr) return false;
    if (node->is("ConstantOfShape")) return NodeOperands(*node).real("value", 0) == 0;
    if (!has_class(*node, OpClass::kRearranges)) return false;
    value = node->input(0);
  }
  return is_filled_with(value, 0);
}

void drop_zero_states(Edit& edit) {
  constexpr size_t kFirstState = 5;  // initial_h, then an LSTM's initial_c
  const Node& node = edit.node();
  Values inputs(node.inputs().begin(), node.inputs().end());
  for (size_t position = kFirstState; position < std::min(kFirstState + 2, inputs.size()); ++position) {
    if (inputs[position] != nullptr && is_all_zeros(inputs[position])) inputs[position] = nullptr;
  }
  if (!std::ranges::equal(inputs, node.inputs()))
    edit.replace_with(edit.op_with_outputs(node.outputs().size(), node.op_type, inputs, node.attributes()));
}

// An Expand of an operand, where broadcasting gives the same shape.
void drop_expand(Edit& edit) {
  const Node& node = edit.node();
  for (size_t position = 0; position < node.inputs().size(); ++position) {
    const Node* expand = producer_of(node.input(position), "Expand");
    if (expand == nullptr || node.output() == nullptr) continue;
    Values inputs(node.inputs().begin(), node.inputs().end());
    inputs[position] = expand->input(0);
    Shape shape;
    for (const Value* input : inputs) shape = broadcast(shape, Builder::shape(input));
    if (shape != node.output()->fact.shape) continue;
    edit.replace_with({edit.op(node.op_type, inputs, node.attributes())});
    return;
  }
}

void drop_implied(Edit& edit) {
  const Node& node = edit.node();
  if (has_class(node, OpClass::kRecurrent)) {
    drop_zero_states(edit);
  } else if (node.schema->version >= 7 && has_class(node, OpClass::kBroadcasting)) {
    drop_expand(edit);
  }
}

}  // namespace

Pass implied_pass() {
  return {
      .name = "implied",
      .summary = "Removes initial states that are all zero, and an Expand that broadcasting makes redundant",
      .rule = drop_implied};
}

}  // namespace nnferry::simplify
