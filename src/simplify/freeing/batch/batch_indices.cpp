// Indices that were computed for the old batch, as in x[0, positions] or y[..., :2] = z. Each sample gets
// them too, shifted to its own part of the data.

#include <algorithm>

#include "analysis/inference.h"
#include "analysis/signs.h"
#include "base/text.h"
#include "ir/op_types.h"
#include "ops/tensor/movement.h"
#include "simplify/freeing/batch/batch.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

// Where a node has the samples.
struct IndexedAxes {
  int64_t data;
  int64_t indices;
  Ints unit;  // for each coordinate of an index: 1 if it selects along `data`, else 0
};

// Shared, or with the samples one after the other.
bool is_plain_operand(const Batch& batch, const Value* value) {
  if (!value->fact.shape) return false;
  const Role& role = batch.role_of(value);
  return batch.is_shared(value) || (role.kind == Role::kRows && role.offsets.empty() &&
                                    role.place.outer == 1 && !batch.has_added_axis(value));
}

// The axis along which a shared value is repeated: the first, or another of size 1 before `end`.
int64_t choose_axis(const Batch& batch, const Node& node, size_t position, int64_t end) {
  Ints axes = {0};
  for (int64_t axis = 1; axis < end && batch.old_size == 1; ++axis) {
    if (Builder::dim(node.input(position), axis) == 1) axes.push_back(axis);
  }
  return axes[batch.search.choose(node, fmt::format("input {}", position), axes.size())];
}

// Taking whole samples, as x[0] does, is left to the operator's own rule, which refuses it.
std::optional<IndexedAxes> axes_of_gather(const Batch& batch, const Node& node) {
  const Value* data = node.input(0);
  const Value* indices = node.input(1);
  if (!batch.has_rows(data) || axis_of(node) != batch.place_of(data).axis || Builder::rank(indices) == 0 ||
      batch.old_span_of(data) == batch.old_size)
    return std::nullopt;
  const int64_t axis = batch.has_rows(indices) ? batch.place_of(indices).axis
                                               : choose_axis(batch, node, 1, Builder::rank(indices));
  return IndexedAxes{axis_of(node), axis, {1}};
}

std::optional<IndexedAxes> axes_of_coordinates(const Batch& batch, const Node& node) {
  const Value* data = node.input(0);
  const Value* indices = node.input(1);
  const int64_t list_rank = Builder::rank(indices) - 1;
  if (list_rank < 1 || NodeOperands(node).integer("batch_dims", 0) != 0) return std::nullopt;
  const int64_t depth = Builder::dim(indices, -1).constant().value_or(0);
  const Value* rows = batch.has_rows(indices) ? indices : node.input(2);
  const bool has_rows = batch.has_rows(rows);
  if (depth < 1 || (has_rows && batch.place_of(rows).axis >= list_rank)) return std::nullopt;

  IndexedAxes axes = {.unit = Ints(depth, 0)};
  if (batch.has_rows(data)) {
    axes.data = batch.place_of(data).axis;
    const bool takes_whole_samples = depth == 1 && !has_rows && batch.old_span_of(data) == batch.old_size;
    if (axes.data >= depth || takes_whole_samples) return std::nullopt;
  } else if (node.is("ScatterND")) {
    axes.data = choose_axis(batch, node, 0, depth);
  } else {
    return std::nullopt;
  }
  axes.unit[axes.data] = 1;
  axes.indices = has_rows ? batch.place_of(rows).axis : choose_axis(batch, node, 1, list_rank);
  return axes;
}

// Of constant indices for several samples, those of the first. Refuses unless each sample has the same ones
// into its own `span` rows.
Tensor indices_of_first_sample(const Batch& batch, const Value* indices, const IndexedAxes& axes,
                               const Dim& span) {
  const std::optional<Tensor>& all = indices->fact.constant;
  const int64_t rows = all ? all->dim(axes.indices) / batch.old_size : 0;
  bool are_alike = rows > 0 && rows * batch.old_size == all->dim(axes.indices) && span.is_constant();
  const Ints first = are_alike ? narrow(*all, axes.indices, 0, rows).ints() : Ints{};
  for (int64_t sample = 0; are_alike && sample < batch.old_size; ++sample) {
    const Ints own = narrow(*all, axes.indices, sample * rows, rows).ints();
    for (size_t i = 0; i < own.size(); ++i) {
      const int64_t step = axes.unit[i % axes.unit.size()] * *span.constant();
      const bool is_inside = step == 0 || (first[i] >= 0 && first[i] < step);
      are_alike = are_alike && is_inside && own[i] == first[i] + sample * step;
    }
  }
  if (!are_alike) refuse_as_unproven(fmt::format("{} may reach other samples", quote(indices->name())));
  return narrow(*all, axes.indices, 0, rows);
}

// `indices` are those of one sample if they are shared.
Value* shifted_indices(const Batch& batch, Builder& builder, Value* indices, Value* data,
                       const IndexedAxes& axes) {
  const bool may_be_negative = !is_never_negative(indices, Overflow::kRuledOut);
  const int64_t rank = Builder::rank(indices);
  const bool has_one_row = batch.at_old_size(Builder::dim(indices, axes.indices)) == 1;
  if (batch.is_shared(indices) && !has_one_row)
    indices = builder.op("Tile", {indices, batch.among_ones(builder, axes.indices, rank)});
  indices = cast_to(builder, indices, DType::kInt64);

  Value* count = scalar_size(builder, batch.source, batch.place_of(batch.source).axis);
  Value* rows = has_one_row ? count : scalar_size(builder, indices, axes.indices);
  Value* sample = builder.op("Range", {builder.integer(0), rows, builder.integer(1)});
  if (!has_one_row) sample = builder.op("Div", {sample, builder.op("Div", {rows, count})});
  Ints along_axis(rank, 1);
  along_axis[axes.indices] = -1;
  sample = builder.op("Reshape", {sample, builder.ints(along_axis)});
  if (may_be_negative) {
    // Such an index counts from the end of its sample, which is where the next begins.
    Value* is_negative = builder.op("Less", {indices, builder.integer(0)});
    sample = builder.op("Add", {sample, cast_to(builder, is_negative, DType::kInt64)});
  }
  Value* span = builder.op("Div", {scalar_size(builder, data, axes.data), count});
  Value* step = builder.op("Mul", {span, builder.ints(axes.unit)});
  return builder.op("Add", {indices, builder.op("Mul", {sample, step})});
}

}  // namespace

std::optional<Role> follow_old_indices(const Batch& batch, Node& node) {
  if (!is_any_of(node, {"Gather", "GatherND", "ScatterND"}) ||
      !std::ranges::all_of(node.inputs(), [&](const Value* input) { return is_plain_operand(batch, input); }))
    return std::nullopt;
  const std::optional<IndexedAxes> axes =
      node.is("Gather") ? axes_of_gather(batch, node) : axes_of_coordinates(batch, node);
  if (!axes) return std::nullopt;
  Value* indices = node.input(1);
  const Value* updates = node.input(2);
  if (batch.has_rows(updates) && batch.place_of(updates).axis != axes->indices) return std::nullopt;

  Builder builder = builder_before(batch.model, node);
  if (batch.old_size != 1) {
    const Dim span = floor_div(batch.at_old_size(Builder::dim(node.input(0), axes->data)), batch.old_size);
    indices = builder.constant(indices_of_first_sample(batch, indices, *axes, span));
  }
  if (batch.is_shared(node.input(0))) repeat_for_each_sample(batch, node, 0, {axes->data});
  if (updates != nullptr && batch.is_shared(updates)) repeat_for_each_sample(batch, node, 2, {axes->indices});
  node.set_input(1, shifted_indices(batch, builder, indices, node.input(0), *axes));
  infer_facts(batch.model, node);
  if (node.is("ScatterND")) return Role{Role::kRows, {axes->data}};
  return Role{Role::kRows, {axes->indices + (node.is("Gather") ? axes->data : 0)}};
}

}  // namespace nnferry::simplify
