// Sequences and optionals that hold samples.

#include "analysis/inference.h"
#include "base/text.h"
#include "ir/op_types.h"
#include "ops/traits/axes.h"
#include "simplify/edit.h"
#include "simplify/freeing/batch/batch.h"

namespace nnferry::simplify {
namespace {

// The role of a sequence that is built from these tensors and sequences.
Role common_role(const Batch& batch, std::span<Value* const> parts) {
  const Value* first = nullptr;
  for (const Value* part : parts) {
    if (batch.role_of(part).kind == Role::kEmpty) continue;
    if (first == nullptr) first = part;
    if (!batch.has_rows(part) || batch.place_of(part).axis != batch.place_of(first).axis ||
        batch.place_of(part).outer != batch.place_of(first).outer)
      refuse_as_unproven("its items do not all hold them along one axis");
  }
  return {Role::kRows, batch.place_of(first)};
}

Role split_role(const Batch& batch, const Node& node) {
  const NodeOperands op(node);
  BatchPlace place = batch.place_of(node.input(0));
  const int64_t axis = stated_axis(op, op.integer("axis"));
  const bool drops_axis = !op.has_input(1) && !op.flag("keepdims");
  if (axis == place.axis) {
    if (op.has_input(1) || place.outer != 1) refuse_along_axis(axis);
    return {Role::kItems};
  }
  if (drops_axis && axis < place.axis) --place.axis;
  return {Role::kRows, place};
}

Role joined_role(const Batch& batch, const Node& node) {
  const NodeOperands op(node);
  int64_t axis = op.integer("axis");
  if (axis < 0 && !node.output()->fact.shape) throw NotKnown{};
  if (axis < 0) axis += Builder::rank(node.output());
  if (!batch.has_rows(node.input(0))) return {Role::kRows, {axis}};
  BatchPlace place = batch.place_of(node.input(0));
  if (op.flag("new_axis")) {
    place.axis += axis <= place.axis ? 1 : 0;
  } else if (axis == place.axis) {
    refuse_along_axis(axis);
  }
  return {Role::kRows, place};
}

}  // namespace

Roles follow_sequence(const Batch& batch, Node& node) {
  const size_t holders =
      node.is("SequenceConstruct") ? node.inputs().size() : (node.is("SequenceInsert") ? 2 : 1);
  for (size_t position = 0; position < node.inputs().size(); ++position) {
    const Value* input = node.input(position);
    if (position < holders ? batch.has_added_axis(input) || !batch.role_of(input).offsets.empty()
                           : !batch.is_shared(input))
      refuse_as_unproven(fmt::format("it cannot follow them through {}", quote(input->name())));
  }
  infer_facts(batch.model, node);
  const Role& role = batch.role_of(node.input(0));
  if (is_any_of(node, {"SequenceConstruct", "SequenceInsert"}))
    return {common_role(batch, node.inputs().first(holders))};
  if (node.is("SplitToSequence")) return {split_role(batch, node)};
  if (node.is("ConcatFromSequence")) return {joined_role(batch, node)};
  if (is_any_of(node, {"Optional", "OptionalGetElement"})) return {role};
  if (node.is("OptionalHasElement")) return {{}};
  if (node.is("SequenceLength")) return {{role.kind == Role::kItems ? Role::kCount : Role::kShared}};
  if (is_any_of(node, {"SequenceAt", "SequenceErase"})) {
    if (role.kind == Role::kItems) refuse_as_mixing("it takes only some of them");
    return {role};
  }
  if (node.op_type == "ZipMap" && NodeOperands(node).rank(0) == 2 && role.place.axis == 0 &&
      role.place.outer == 1)
    return {{Role::kItems}};
  refuse_as_unproven("this operator is not known to keep them apart");
}

}  // namespace nnferry::simplify
