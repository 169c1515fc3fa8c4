// Removes sequences of known length. Each becomes a SequenceConstruct, whose users then read its inputs
// directly.
#include <algorithm>
#include <optional>

#include "simplify/pass.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

// Each insertion copies the list of items.
constexpr size_t kMaxItems = 1024;

std::optional<Values> items_of(const Value* sequence) {
  if (producer_of(sequence, "SequenceEmpty") != nullptr) return Values{};
  const Node* construct = producer_of(sequence, "SequenceConstruct");
  if (construct == nullptr || construct->inputs().size() > kMaxItems) return {};
  return Values(construct->inputs().begin(), construct->inputs().end());
}

bool is_only_taken_apart(const Value* sequence) {
  return !sequence->is_output() && std::ranges::all_of(sequence->uses(), [](const Use& use) {
    return is_any_of(*use.node, {"SequenceAt", "SequenceInsert", "SequenceErase", "ConcatFromSequence"}) &&
           !NodeOperands(*use.node).run_time("position");
  });
}

Values parts_of_split(Edit& edit, const std::vector<Fact>& items) {
  const Node& node = edit.node();
  const NodeOperands op(node);
  const int64_t axis = axis_of(node);
  Value* data = node.input(0);
  if (!op.has("split") && !op.flag("keepdims")) {
    Values parts;
    for (const int64_t index : iota(std::ssize(items)))
      parts.push_back(edit.op("Gather", {data, edit.integer(index)}, {{"axis", axis}}));
    return parts;
  }
  if (op.run_time("split") && op.rank(1) == 1 && op.dtype(1) == DType::kInt64 && edit.opset() >= 13)
    return edit.op_with_outputs(items.size(), "Split", {data, node.input(1)}, {{"axis", axis}});
  Ints lengths;
  for (const Fact& item : items) {
    if (!item.shape || !(*item.shape)[axis].is_constant()) throw NotKnown{};
    lengths.push_back(*(*item.shape)[axis].constant());
  }
  return split_into(edit, data, axis, lengths);
}

Value* concatenated(Edit& edit, Values items) {
  const NodeOperands op(edit.node());
  const int64_t axis = op.integer("axis");
  if (op.flag("new_axis")) {
    for (Value*& item : items)
      item = edit.op_with_operands("Unsqueeze", item, {{"axes", Tensor::vector(Ints{axis})}});
  }
  return edit.op("Concat", items, {{"axis", axis}});
}

void resolve_sequence(Edit& edit) {
  const Node& node = edit.node();
  if (node.is("SplitToSequence") && node.output() != nullptr) {
    const auto items = node.output()->fact.items;
    if (items && !items->empty() && items->size() <= kMaxItems && is_only_taken_apart(node.output()))
      edit.replace_with({edit.op("SequenceConstruct", parts_of_split(edit, *items))});
    return;
  }
  std::optional<Values> items = items_of(node.input(0));
  if (!items) return;
  const NodeOperands op(node);
  const int64_t length = std::ssize(*items);
  if (node.is("SequenceAt")) {
    edit.replace_with({(*items)[normalize_axis(op.integer("position"), length)]});
  } else if (node.is("ConcatFromSequence") && length > 0) {
    edit.replace_with({concatenated(edit, *items)});
  } else if (node.is("SequenceInsert")) {
    const int64_t position = op.integer("position", length);
    items->insert(items->begin() + (position == length ? length : normalize_axis(position, length)),
                  node.input(1));
    edit.replace_with({edit.op("SequenceConstruct", *items)});
  } else if (node.is("SequenceErase") && length > 1) {
    items->erase(items->begin() + normalize_axis(op.integer("position", -1), length));
    edit.replace_with({edit.op("SequenceConstruct", *items)});
  }
}

}  // namespace

Pass sequences_pass() {
  return {.name = "sequences",
          .summary = "Replaces sequences of known length with their tensors",
          .rule = resolve_sequence};
}

}  // namespace nnferry::simplify
