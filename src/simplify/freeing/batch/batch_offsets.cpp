// Indices into the whole batch, as in x[arange(batch), positions]. They differ from those of separate runs,
// and are right where each sample's lead back to its own rows.

#include <algorithm>
#include <limits>

#include "analysis/inference.h"
#include "analysis/signs.h"
#include "base/text.h"
#include "ir/op_types.h"
#include "ops/traits/query.h"
#include "simplify/edit.h"
#include "simplify/freeing/batch/batch.h"

namespace nnferry::simplify {
namespace {

bool keeps_index_values(const Node& node) {
  return has_class(node, OpClass::kRearranges) || casts_to_index_type(node);
}

// The offset of all elements, which is 0 for ordinary values.
std::optional<Dim> single_offset(const Batch& batch, const Value* value) {
  const std::vector<Dim>& offsets = batch.role_of(value).offsets;
  if (offsets.size() > 1) return std::nullopt;
  return offsets.empty() ? Dim(0) : offsets.front();
}

std::optional<Dim> offset_of_arithmetic(const Batch& batch, const Node& node) {
  const std::optional<Dim> a = single_offset(batch, node.input(0)), b = single_offset(batch, node.input(1));
  if (!a || !b) return std::nullopt;
  if (node.is("Sub")) return *a == *b ? std::optional<Dim>(0) : std::nullopt;
  if (*a != 0 && *b != 0) return node.is("Add") ? std::optional(*a + *b) : std::nullopt;
  const Value* other = node.input(*a == 0 ? 0 : 1);
  // A negative index counts from the end of the whole batch, and so reaches another sample.
  if (!is_never_negative(other, Overflow::kRuledOut)) return std::nullopt;
  if (node.is("Add")) return *a + *b;
  const std::optional<std::vector<Dim>> factor = other->fact.elements();
  if (!batch.is_shared(other) || !factor || factor->size() != 1) return std::nullopt;
  return (*a + *b) * factor->front();
}

// The coordinates for GatherND and ScatterND are joined along the last axis.
std::optional<std::vector<Dim>> offsets_of_coordinates(const Batch& batch, const Node& concat) {
  const NodeOperands op(concat);
  if (normalize_axis(op.integer("axis"), op.rank(0)) != op.rank(0) - 1) return std::nullopt;
  std::vector<Dim> offsets;
  for (size_t position = 0; position < op.input_count(); ++position) {
    const std::optional<Dim> offset = single_offset(batch, concat.input(position));
    const int64_t columns = op.shape(position)[normalize_axis(-1, op.rank(position))].constant().value_or(0);
    if (!offset || columns < 1 || columns > kMaxTrackedElements) return std::nullopt;
    offsets.insert(offsets.end(), columns, *offset);
  }
  return offsets;
}

// The offsets with which each sample's coordinates reach its own part of the data.
std::vector<Dim> own_offsets(const Batch& batch, const Node& node) {
  const Value* data = node.input(0);
  const int64_t axis = batch.place_of(data).axis;
  const NodeOperands op(node);
  if (node.is("MaxUnpool")) {
    if (axis != 0 || op.has_input(2) || !batch.old_shapes.contains(node.output())) return {};
    return {product(batch.old_shapes.at(node.output()))};
  }
  if (node.is("Gather"))
    return normalize_axis(op.integer("axis"), op.rank(0)) == axis ? Shape{batch.old_span_of(data)} : Shape{};
  const int64_t depth = op.shape(1).back().constant().value_or(0);
  if (op.integer("batch_dims", 0) != 0 || axis >= depth || depth > op.rank(0)) return {};
  std::vector<Dim> offsets(depth, 0);
  offsets[axis] = batch.old_span_of(data);
  return offsets;
}

// k, if the value holds 0, k, 2k, ... with one number for each old sample along its first axis.
std::optional<int64_t> step_among_samples(const Batch& batch, const Value* value) {
  const std::optional<Ints> sizes = value->fact.sizes();
  const std::optional<Ints> numbers = constant_sizes(value->fact.elements().value_or(Shape{}));
  if (!batch.is_shared(value) || value->fact.dtype != DType::kInt64 || !sizes || !numbers ||
      batch.old_size < 2 || std::ssize(*numbers) != batch.old_size || sizes->front() != batch.old_size)
    return std::nullopt;
  const int64_t step = (*numbers)[1];
  if (step <= 0 || step > std::numeric_limits<int32_t>::max()) return std::nullopt;
  for (int64_t sample = 0; sample < batch.old_size; ++sample) {
    if ((*numbers)[sample] != sample * step) return std::nullopt;
  }
  return step;
}

}  // namespace

void restore_sample_starts(Batch& batch, Node& node) {
  const size_t position = batch.has_rows(node.input(0)) ? 1 : 0;
  const Value* rows = node.input(1 - position);
  const Value* old_starts = node.input(position);
  const std::optional<int64_t> step = step_among_samples(batch, old_starts);
  if (!step || !batch.is_placed(rows) ||
      Builder::rank(rows) - batch.place_of(rows).axis != Builder::rank(old_starts))
    return;
  Builder builder = builder_before(batch.model, node);
  Value* count = scalar_size(builder, batch.source, batch.place_of(batch.source).axis);
  Value* samples = builder.op("Range", {builder.integer(0), count, builder.integer(1)});
  Ints column(Builder::rank(old_starts), 1);
  column.front() = -1;
  Value* starts =
      builder.op("Reshape", {builder.op("Mul", {samples, builder.integer(*step)}), builder.ints(column)});
  batch.roles[starts] = {.kind = Role::kRows, .place = {0}, .offsets = {*step * batch.old_size}};
  node.set_input(position, starts);
}

std::vector<Dim> offsets_after(const Batch& batch, const Node& node) {
  const auto carrier = std::ranges::find_if(
      node.inputs(), [&](const Value* input) { return !batch.role_of(input).offsets.empty(); });
  if (carrier == node.inputs().end()) return {};
  const std::vector<Dim>& offsets = batch.role_of(*carrier).offsets;
  if (keeps_index_values(node) && (offsets.size() == 1 || node.is("Cast"))) return offsets;
  if (is_any_of(node, {"Add", "Sub", "Mul"})) {
    if (const std::optional<Dim> offset = offset_of_arithmetic(batch, node))
      return *offset == 0 ? Shape{} : Shape{*offset};
  } else if (node.is("Concat")) {
    if (const auto joined = offsets_of_coordinates(batch, node)) return *joined;
  }
  refuse_as_unproven(fmt::format("{} tells where each lies in the batch", quote((*carrier)->name())));
}

std::optional<Role> follow_own_rows(const Batch& batch, Node& node) {
  if (!is_any_of(node, {"Gather", "GatherND", "ScatterND", "MaxUnpool"})) return std::nullopt;
  const Value* data = node.input(0);
  const Value* indices = node.input(1);
  const std::vector<Dim>& offsets = batch.role_of(indices).offsets;
  const auto are_equal = [&](const Dim& a, const Dim& b) { return batch.are_equal(a, b); };
  if (offsets.empty() || !batch.has_rows(data) || !batch.role_of(data).offsets.empty() ||
      batch.place_of(data).outer != 1 || batch.has_added_axis(data) ||
      !std::ranges::equal(offsets, own_offsets(batch, node), are_equal))
    return std::nullopt;

  BatchPlace place = batch.place_of(indices);
  if (node.is("Gather")) place.axis += batch.place_of(data).axis;
  if (node.is("ScatterND")) {
    const Value* updates = node.input(2);
    if (!batch.has_rows(updates) || batch.place_of(updates).axis != place.axis ||
        !batch.role_of(updates).offsets.empty())
      return std::nullopt;
    require_same_order(batch, updates, indices);
    place = batch.place_of(data);
  }
  infer_facts(batch.model, node);
  return Role{Role::kRows, place};
}

}  // namespace nnferry::simplify
