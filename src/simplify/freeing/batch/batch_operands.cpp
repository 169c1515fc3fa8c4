// Rewrites operands that were derived from the old batch size.

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "ir/op_types.h"
#include "ops/tensor/movement.h"
#include "ops/traits/query.h"
#include "simplify/edit.h"
#include "simplify/freeing/batch/batch.h"

namespace nnferry::simplify {
namespace {

// The part of an operand for one sample of the old batch. Refuses unless it is the same for all samples.
Value* part_of_one_sample(const Batch& batch, Builder& builder, Value* operand, int64_t axis) {
  if (batch.old_size == 1) return operand;
  const int64_t rows = Builder::dim(operand, axis).constant().value_or(0) / batch.old_size;
  if (const std::optional<Tensor>& constant = operand->fact.constant) {
    const Tensor first = narrow(*constant, axis, 0, rows);
    const std::vector<Tensor> copies(rows > 0 ? batch.old_size : 1, first);
    if (identical(concatenate(copies, axis), *constant)) return builder.constant(first);
  }
  const Node* expand = producer_of(operand, "Expand");
  const int64_t own_axis = expand ? axis + Builder::rank(expand->input(0)) - Builder::rank(operand) : 0;
  const bool is_uniform = producer_of(operand, "ConstantOfShape") != nullptr ||
                          (expand && (own_axis < 0 || Builder::dim(expand->input(0), own_axis) == 1));
  if (!is_uniform || rows == 0) {
    unsupported(
        "{} may differ among the {} samples of the old batch; give it the batch too if it is an input",
        quote(operand->name()), batch.old_size);
  }
  return builder.op("Gather", {operand, builder.ints(Ints(rows, 0))}, {{"axis", axis}});
}

// Whether the node needs no change for an extra axis. A wrong result would show in its shape, which is
// checked later.
bool takes_any_rank(const Node& node) {
  return has_class(node, OpClass::kElementwise) ||
         is_any_of(node, {"MatMul", "Expand", "Transpose", "Squeeze"});
}

// The axes of an Unsqueeze in the original's result, and where the batch axis would lie among them.
std::pair<Ints, int64_t> unsqueezed_axes(const Batch& batch, const Node& node) {
  const NodeOperands op(node);
  const Ints stated = op.integers("axes");
  Ints axes = normalize_axes(stated, op.rank(0) - 1 + std::ssize(stated));
  std::ranges::sort(axes);
  int64_t batch_axis = batch.place_of(node.input(0)).axis;
  for (const int64_t axis : axes) batch_axis += axis < batch_axis ? 1 : 0;
  return {axes, batch_axis};
}

void adapt_unsqueeze(const Batch& batch, Node& node) {
  auto [axes, batch_axis] = unsqueezed_axes(batch, node);
  for (int64_t& axis : axes) axis += axis > batch_axis ? 1 : 0;
  set_operand(batch.model, node, "axes", axes);
}

}  // namespace

bool restores_batch_axis(const Batch& batch, const Node& node) {
  if (!node.is("Unsqueeze") || !batch.has_added_axis(node.input(0))) return false;
  const auto [axes, batch_axis] = unsqueezed_axes(batch, node);
  return std::ranges::count(axes, batch_axis) > 0;
}

Value* for_each_sample(const Batch& batch, Builder& builder, Value* shared, const BatchPlace& place) {
  if (place.outer != 1 && Builder::dim(shared, place.axis) != 1)
    unsupported("{} cannot be repeated for samples that lie between other rows", quote(shared->name()));
  Value* part = part_of_one_sample(batch, builder, shared, place.axis);
  return builder.op("Tile", {part, batch.among_ones(builder, place.axis, Builder::rank(shared))});
}

void repeat_for_each_sample(const Batch& batch, Node& node, size_t position, const BatchPlace& place) {
  Builder builder = builder_before(batch.model, node);
  node.set_input(position, for_each_sample(batch, builder, node.input(position), place));
}

void adapt_axes(const Batch& batch, Node& node) {
  const Value* data = node.input(0);
  if (takes_any_rank(node) && node.attribute("axis") == nullptr) return;
  if (node.is("Unsqueeze") && batch.has_added_axis(data)) return adapt_unsqueeze(batch, node);
  if (node.is("Gather") && !batch.has_rows(data)) return;
  const bool has_axis = has_class(node, OpClass::kAlongAxis);
  const bool has_axes = node.is("Slice") || has_class(node, OpClass::kReduction);
  if (!batch.has_added_axis(data) || (!has_axis && !has_axes))
    refuse_as_unproven("it counts on the batch axis being squeezed away");

  const NodeOperands op(node);
  const int64_t old_rank = op.rank(0) - 1;
  const auto shifted = [&](int64_t stated) {
    const int64_t axis = normalize_axis(stated, old_rank);
    return axis >= batch.place_of(data).axis ? axis + 1 : axis;
  };
  if (node.is("CumSum"))
    return node.set_input(1, builder_before(batch.model, node).integer(shifted(op.integer("axis"))));
  if (has_axis) {
    const bool is_per_tensor = node.op_type.ends_with("Linear") && product(op.shape(1)) == 1;
    if (!is_per_tensor) node.set_attribute({"axis", shifted(op.integer("axis"))});
    return;
  }
  Ints axes = op.integers("axes");
  if (axes.empty() && op.flag("noop_with_empty_axes")) return;
  if (axes.empty()) axes = iota(node.is("Slice") ? std::ssize(op.dims("starts")) : old_rank);
  std::ranges::transform(axes, axes.begin(), shifted);
  if (!axes.empty()) set_operand(batch.model, node, "axes", axes);
}

void adapt_expand(const Batch& batch, Node& node) {
  const Value* data = node.input(0);
  Ints sizes = NodeOperands(node).integers("shape");
  const int64_t position = batch.place_of(data).axis + std::ssize(sizes) - Builder::rank(data);
  if (position < 0 || sizes[position] == 1) return;
  if (batch.old_span_of(data) != sizes[position]) refuse_as_mixing("it repeats them along their own axis");
  sizes[position] = 1;
  set_operand(batch.model, node, "shape", sizes);
}

void adapt_expand_of_shared(const Batch& batch, Node& node) {
  Value* data = node.input(0);
  const std::optional<int64_t> entry = counted_element(batch, node.input(1));
  if (batch.old_size == 1 || !entry || !data->fact.shape) return;
  const std::vector<Dim> sizes = *node.input(1)->fact.elements();
  const int64_t axis = *entry - std::ssize(sizes) + Builder::rank(data);
  if (axis < 0 || sizes[*entry] != Dim::symbol(batch.name) || Builder::dim(data, axis) != batch.old_size)
    return;
  Builder builder = builder_before(batch.model, node);
  node.set_input(0, part_of_one_sample(batch, builder, data, axis));
}

void adapt_resize(const Batch& batch, Node& node) {
  Value* stated = named_input(node, "sizes");
  if (stated == nullptr) return;
  const Value* data = node.input(0);
  const NodeOperands operands(node);
  const std::vector<Dim> sizes = operands.dims("sizes");
  Ints axes = node.attribute("axes") != nullptr ? operands.integers("axes") : Ints{};
  for (int64_t& axis : axes) axis = normalize_axis(axis, Builder::rank(data));
  const int64_t axis = batch.place_of(data).axis;
  const int64_t position = axes.empty() ? axis : std::ranges::find(axes, axis) - axes.begin();
  if (position >= std::ssize(sizes) || sizes[position] != batch.old_span_of(data)) return;
  Builder builder = builder_before(batch.model, node);
  node.set_input(*node.schema->input_position("sizes"),
                 batch.scaled(builder, stated, position, std::ssize(sizes)));
}

std::vector<size_t> transpose_states(const Batch& batch, Node& node) {
  if (!has_class(node, OpClass::kRecurrent)) return {};
  const int64_t axis = NodeOperands(node).flag("layout") ? 0 : 1;
  std::vector<size_t> transposed;
  for (const std::string_view name : {"initial_h", "initial_c"}) {
    Value* state = named_input(node, name);
    // With one sample and one direction, the two axes could not be told apart.
    if (!batch.is_placed(state) || state->fact.rank() != 3 || batch.place_of(state).axis != 1 - axis ||
        Builder::dim(state, axis) != 1 || batch.old_span_of(state) != 1)
      continue;
    transposed.push_back(*node.schema->input_position(name));
    node.set_input(transposed.back(),
                   builder_before(batch.model, node).op("Transpose", {state}, {{"perm", Ints{1, 0, 2}}}));
  }
  return transposed;
}

}  // namespace nnferry::simplify
