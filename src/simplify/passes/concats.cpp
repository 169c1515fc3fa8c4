// Concat in Concat, empty parts, and a Concat that undoes a Split.
#include <algorithm>

#include "ops/tensor/movement.h"
#include "simplify/pass.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

bool share_axis(const Node& a, const Node& b) {
  if (NodeOperands(a).integer("axis") == NodeOperands(b).integer("axis")) return true;
  return a.input(0)->fact.shape && b.input(0)->fact.shape && axis_of(a) == axis_of(b);
}

// Whether a Concat gives the value, and only another along the same axis needs it.
bool is_inner_concat(const Value* value) {
  const Node* inner = sole_producer_of(value, "Concat");
  if (inner == nullptr) return false;
  const Node& outer = *value->uses().front().node;
  return outer.is("Concat") && share_axis(*inner, outer);
}

bool is_empty_along(const Value* part, int64_t axis) {
  return part->fact.shape && Builder::dim(part, axis) == 0;
}

// Two equal tokens before a sequence end up as one constant that is read twice, which OpenCV refuses.
void join_repeated_constants(Edit& edit, Values& parts, int64_t axis) {
  constexpr int64_t kMaxJoinedElements = 4096;
  for (size_t i = 1; i < parts.size(); ++i) {
    const std::optional<Tensor> part = parts[i]->fact.constant;
    if (parts[i] != parts[i - 1] || !part || part->rank() < 2 || part->size() > kMaxJoinedElements) continue;
    parts[i] = edit.constant(concatenate(std::vector{*part, *part}, normalize_axis(axis, part->rank())));
    parts.erase(parts.begin() + i - 1);
  }
}

void merge_concats(Edit& edit) {
  const Node& node = edit.node();
  // The outermost Concat absorbs a whole chain at once.
  if (!node.is("Concat") || is_inner_concat(node.output())) return;
  const Node* split = producer_of(node.input(0), "Split");
  if (split != nullptr && std::ranges::equal(split->outputs(), node.inputs()) && share_axis(*split, node)) {
    edit.replace_with({split->input(0)});
    return;
  }
  const int64_t axis = NodeOperands(node).integer("axis");
  Values parts;
  Values pending(node.inputs().rbegin(), node.inputs().rend());
  while (!pending.empty()) {
    Value* part = pending.back();
    pending.pop_back();
    if (is_inner_concat(part)) {
      pending.insert(pending.end(), part->producer()->inputs().rbegin(), part->producer()->inputs().rend());
    } else if (!is_empty_along(part, axis)) {
      parts.push_back(part);
    }
  }
  join_repeated_constants(edit, parts, axis);
  if (!parts.empty() && !std::ranges::equal(parts, node.inputs()))
    edit.replace_with({edit.op("Concat", parts, node.attributes())});
}

}  // namespace

Pass concats_pass() {
  return {.name = "concats",
          .summary = "Flattens nested Concats, drops empty inputs, and cancels a Concat against a Split",
          .rule = merge_concats};
}

}  // namespace nnferry::simplify
