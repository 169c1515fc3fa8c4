// Merges chains of nodes that keep the elements in order and only change the shape.
#include <algorithm>
#include <optional>
#include <vector>

#include "ops/traits/query.h"
#include "simplify/pass.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

bool is_positive(const Dim& size) { return less(0, size) == Truth::kYes; }

bool moves_only_unit_axes(const Node& transpose) {
  const std::optional<Shape>& shape = transpose.input(0)->fact.shape;
  if (!shape) return false;
  Ints order = permutation_of(transpose);
  std::erase_if(order, [&](int64_t axis) { return shape->at(axis) == 1; });
  return std::ranges::is_sorted(order);
}

// The axes of size 1 without which `longer` is `shorter`.
std::optional<Ints> extra_unit_axes(const Shape& longer, const Shape& shorter) {
  Ints axes;
  size_t matched = 0;
  for (int64_t axis = 0; axis < std::ssize(longer); ++axis) {
    if (matched < shorter.size() && longer[axis] == shorter[matched]) {
      ++matched;
    } else if (longer[axis] == 1) {
      axes.push_back(axis);
    } else {
      return {};
    }
  }
  return matched == shorter.size() ? std::optional(axes) : std::nullopt;
}

bool only_reshapes(const Node& node) {
  if (node.output() == nullptr) return false;
  if (has_class(node, OpClass::kReshape)) return true;
  if (node.is("Transpose")) return moves_only_unit_axes(node);
  if (!is_any_of(node, {"Expand", "Gather"})) return false;
  const std::optional<Shape>& from = node.input(0)->fact.shape;
  const std::optional<Shape>& to = node.output()->fact.shape;
  if (!from || !to) return false;
  if (node.is("Expand")) return extra_unit_axes(*to, *from).has_value();
  const std::optional<Tensor>& index = node.input(1)->fact.constant;
  return index && index->size() == 1 && (*from)[axis_of(node)] == 1;
}

// The axis that is -1 in a Reshape's target. A run fails if another axis is empty.
std::optional<int64_t> open_axis_of(const Node& node) {
  if (!node.is("Reshape") || node.input(1) == nullptr) return {};
  const std::vector<Dim> sizes = node.input(1)->fact.elements().value_or(std::vector<Dim>{});
  const auto open = std::ranges::find(sizes, Dim(-1));
  return open != sizes.end() ? std::optional<int64_t>(open - sizes.begin()) : std::nullopt;
}

// What a Reshape must be given to turn `from` into `to` for every free size, zero included.
std::optional<Ints> constant_target(const Shape& from, const Shape& to, std::optional<int64_t> open_before) {
  Ints target;
  std::optional<int64_t> open;
  bool may_be_empty = false;
  for (int64_t axis = 0; axis < std::ssize(to); ++axis) {
    if (to[axis].constant() > 0) {
      target.push_back(*to[axis].constant());
    } else if (axis < std::ssize(from) && from[axis] == to[axis]) {
      target.push_back(0);
      may_be_empty |= !is_positive(to[axis]);
    } else if (!open) {
      target.push_back(-1);
      open = axis;
    } else {
      return {};
    }
  }
  if (open && may_be_empty && open != open_before) return {};
  return target;
}

// Whether a Reshape's target means the same for `source` as for its own input: a 0 copies a size.
bool target_fits(const Node& reshape, const Value* source) {
  if (NodeOperands(reshape).flag("allowzero")) return true;
  const std::optional<std::vector<Dim>> sizes = reshape.input(1)->fact.elements();
  if (!sizes) return false;
  const Shape own = reshape.input(0)->fact.shape.value_or(Shape{});
  const Shape other = source->fact.shape.value_or(Shape{});
  for (size_t axis = 0; axis < sizes->size(); ++axis) {
    const bool copies_same = axis < own.size() && axis < other.size() && own[axis] == other[axis];
    if ((*sizes)[axis] != -1 && !is_positive((*sizes)[axis]) && !copies_same) return false;
  }
  return true;
}

// The node's result, made from `source` by at most one node. Null if there is no such node.
Value* reshaped_at_once(Edit& edit, Value* source) {
  const Node& node = edit.node();
  const std::optional<Shape>& to = node.output()->fact.shape;
  if (to && to == source->fact.shape) return source;
  if (node.is("Reshape") && node.input(1) != nullptr && target_fits(node, source))
    return edit.op("Reshape", {source, node.input(1)}, node.attributes());
  if (!to) return nullptr;
  const Shape from = source->fact.shape.value_or(Shape{});
  if (const std::optional<Ints> target = constant_target(from, *to, open_axis_of(node)))
    return edit.op_with_operands("Reshape", source, {{"shape", Tensor::vector(*target)}});
  if (!source->fact.shape) return nullptr;
  if (const std::optional<Ints> axes = extra_unit_axes(*to, from))
    return edit.op_with_operands("Unsqueeze", source, {{"axes", Tensor::vector(*axes)}});
  if (const std::optional<Ints> axes = extra_unit_axes(from, *to))
    return edit.op_with_operands("Squeeze", source, {{"axes", Tensor::vector(*axes)}});
  const int64_t rank = std::ssize(from);
  for (int64_t axis = 1; axis < rank && edit.opset() >= 9; ++axis) {
    if (*to == Shape{product(part_of(from, 0, axis)), product(part_of(from, axis, rank))})
      return edit.op("Flatten", {source}, {{"axis", axis}});
  }
  return nullptr;
}

void merge_reshapes(Edit& edit) {
  constexpr size_t kMaxLookBack = 8;
  const Node& node = edit.node();
  if (!only_reshapes(node)) return;
  Values sources;
  if (node.is("Transpose")) sources.push_back(node.input(0));
  for (const Node* inner = node.input(0)->producer();
       inner != nullptr && only_reshapes(*inner) && sources.size() < kMaxLookBack;
       inner = inner->input(0)->producer()) {
    sources.push_back(inner->input(0));
  }
  for (auto source = sources.rbegin(); source != sources.rend() && !edit.applied(); ++source) {
    if (Value* result = reshaped_at_once(edit, *source)) edit.replace_with({result});
  }
}

}  // namespace

Pass reshapes_pass() {
  return {.name = "reshapes",
          .summary = "Merges chains of Reshape, Flatten, Squeeze, Unsqueeze and Transposes of size-1 axes",
          .rule = merge_reshapes};
}

}  // namespace nnferry::simplify
