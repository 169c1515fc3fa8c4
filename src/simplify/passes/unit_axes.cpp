// Merges a Squeeze or Unsqueeze into the Gather or reduction before it, which can keep or drop those axes
// itself.
#include <algorithm>
#include <optional>

#include "ops/traits/query.h"
#include "simplify/pass.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

Shape with_axes_reduced(const Shape& shape, const Ints& axes, bool kept) {
  Shape result;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      result.push_back(shape[axis]);
    } else if (kept) {
      result.push_back(1);
    }
  }
  return result;
}

// Whether the axes must be kept to give `wanted`. Nothing if neither way gives it.
std::optional<bool> keeping_for(const Node& node, const Ints& axes, const Shape& wanted) {
  for (const bool kept : {false, true}) {
    if (with_axes_reduced(Builder::shape(node.input(0)), axes, kept) == wanted) return kept;
  }
  return {};
}

Value* gathered_as(Edit& edit, const Node& gather, const Shape& wanted) {
  const std::optional<Tensor>& index = gather.input(1)->fact.constant;
  if (!index || index->size() != 1) return nullptr;
  const std::optional<bool> kept = keeping_for(gather, {axis_of(gather)}, wanted);
  if (!kept) return nullptr;
  return edit.op("Gather", {gather.input(0), edit.constant(index->reshaped(*kept ? Ints{1} : Ints{}))},
                 gather.attributes());
}

Value* reduced_as(Edit& edit, const Node& reduction, const Shape& wanted) {
  const NodeOperands op(reduction);
  const Ints axes = normalize_axes(op.integers("axes"), op.rank(0));
  const std::optional<bool> kept = axes.empty() ? std::nullopt : keeping_for(reduction, axes, wanted);
  if (!kept) return nullptr;
  Attributes attributes = reduction.attributes();
  attributes.emplace_back("keepdims", *kept);  // the last of a name counts
  return edit.op(reduction.op_type, {reduction.inputs().begin(), reduction.inputs().end()}, attributes);
}

void absorb_reshape(Edit& edit) {
  const Node& node = edit.node();
  if (!has_class(node, OpClass::kReshape) || node.output() == nullptr) return;
  const Node* inner = node.input(0)->producer();
  const std::optional<Shape>& wanted = node.output()->fact.shape;
  if (inner == nullptr || !wanted || sole_producer_of(node.input(0), inner->op_type) == nullptr) return;
  Value* result = nullptr;
  if (inner->is("Gather")) result = gathered_as(edit, *inner, *wanted);
  if (has_class(*inner, OpClass::kReduction)) result = reduced_as(edit, *inner, *wanted);
  if (result != nullptr) edit.replace_with({result});
}

}  // namespace

Pass unit_axes_pass() {
  return {.name = "unit-axes",
          .summary = "Merges Squeeze and Unsqueeze into the Gather or reduction before them",
          .rule = absorb_reshape};
}

}  // namespace nnferry::simplify
