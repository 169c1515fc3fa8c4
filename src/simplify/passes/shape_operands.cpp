// Replaces computed operands of Reshape, Expand and Slice by constants that mean the same for all dynamic
// sizes.
#include <algorithm>
#include <vector>

#include "simplify/pass.h"

namespace nnferry::simplify {
namespace {

bool has_shape_of_input(const Node& node) {
  return Builder::shape(node.input(0)) == Builder::shape(node.output());
}

void fix_reshape_target(Edit& edit, const NodeOperands& op) {
  if (!op.run_time("shape")) return;
  const Shape input = op.input(0).shape.value_or(Shape{});
  Ints target;
  for (const Dim& size : Builder::shape(edit.node().output())) {
    if (size == 0) return;
    const bool is_copied = target.size() < input.size() && input[target.size()] == size;
    target.push_back(size.constant().value_or(is_copied ? 0 : -1));
  }
  const auto open_axes = std::ranges::count(target, -1);
  if (open_axes > 1) return;
  // A -1 is ambiguous if a copied size is zero at run time, so it is allowed only where it already was.
  const bool is_mixed = open_axes == 1 && std::ranges::count(target, 0) > 0;
  if (is_mixed && op.dims("shape").at(std::ranges::find(target, -1) - target.begin()) != -1) return;
  edit.replace_with({edit.op("Reshape", {edit.node().input(0), edit.ints(target)})});
}

void fix_expand_target(Edit& edit, const NodeOperands& op) {
  Value* data = edit.node().input(0);
  if (has_shape_of_input(edit.node())) {
    edit.replace_with({data});
    return;
  }
  if (!op.run_time("shape")) return;
  const Shape& output = Builder::shape(edit.node().output());
  const Shape input = concatenate(Shape(output.size() - op.rank(0), 1), op.shape(0));
  Ints target;
  for (size_t axis = 0; axis < output.size(); ++axis) {
    if (output[axis] != input[axis] && !output[axis].is_constant()) return;
    target.push_back(output[axis] == input[axis] ? 1 : *output[axis].constant());
  }
  edit.replace_with({edit.op("Expand", {data, edit.ints(target)})});
}

void fix_slice_ends(Edit& edit, const NodeOperands& op) {
  const Node& node = edit.node();
  if (std::ranges::any_of(op.integers("steps"), [](int64_t step) { return step < 0; })) return;
  if (has_shape_of_input(node)) {
    edit.replace_with({node.input(0)});
    return;
  }
  if (!op.run_time("ends") || op.dtype(2) != DType::kInt64) return;
  const std::vector<Dim> ends = op.dims("ends");
  const Ints axes = op.has("axes") ? op.integers("axes") : iota(std::ssize(ends));
  if (axes.size() != ends.size()) return;
  Ints fixed;
  for (size_t i = 0; i < ends.size(); ++i) {
    if (!ends[i].is_constant() && ends[i] != Builder::dim(node.input(0), axes[i])) return;
    fixed.push_back(ends[i].constant().value_or(INT64_MAX));
  }
  Values inputs(node.inputs().begin(), node.inputs().end());
  inputs[2] = edit.ints(fixed);
  edit.replace_with({edit.op("Slice", inputs)});
}

void fix_operands(Edit& edit) {
  const Node& node = edit.node();
  if (node.output() == nullptr) return;
  if (node.is("Reshape")) return fix_reshape_target(edit, NodeOperands(node));
  if (node.is("Expand")) return fix_expand_target(edit, NodeOperands(node));
  if (node.is("Slice")) return fix_slice_ends(edit, NodeOperands(node));
}

}  // namespace

Pass shape_operands_pass() {
  return {.name = "shape-operands",
          .summary = "Replaces computed operands of Reshape, Expand and Slice with constants",
          .rule = fix_operands};
}

}  // namespace nnferry::simplify
