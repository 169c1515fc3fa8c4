// Tracks the batch axis through Reshape and similar nodes.

#include <algorithm>

#include "analysis/inference.h"
#include "base/tensors/sizes.h"
#include "base/text.h"
#include "simplify/edit.h"
#include "simplify/freeing/batch/batch.h"
#include "simplify/freeing/batch/reshape_places.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

// A Reshape target for that shape. Throws NotKnown if it has several free sizes besides the batch.
Value* target_for(const Batch& batch, Builder& builder, const Shape& shape) {
  Ints sizes;
  std::optional<int64_t> batch_axis;
  for (const Dim& size : shape) {
    const std::optional<int64_t> old = batch.at_old_size(size).constant();
    if (old && !size.is_constant()) batch_axis = std::ssize(sizes);
    sizes.push_back(old.value_or(-1));
  }
  const int64_t open = std::ranges::count(sizes, -1);
  if (open > 1) throw NotKnown{};
  if (batch_axis && open == 1)
    return batch.scaled(builder, builder.ints(sizes), *batch_axis, std::ssize(sizes));
  if (batch_axis) sizes[*batch_axis] = -1;
  return builder.ints(sizes);
}

Shape with_batch_at(const Batch& batch, Shape old, int64_t axis) {
  old[axis] = floor_div(old[axis], batch.old_size) * Dim::symbol(batch.name);
  return old;
}

// Brings the samples to the front, and from there to `axis` of the result. The old batch size is 1.
Role transpose_samples(const Batch& batch, Node& node, int64_t axis) {
  Builder builder = builder_before(batch.model, node);
  const Shape& old = batch.old_shapes.at(node.output());
  const Dim count = Dim::symbol(batch.name);
  Value* data = node.input(0);
  const auto swap_first_two = [&](const Shape& shape) {
    data = builder.op("Reshape", {data, target_for(batch, builder, shape)});
    data = builder.op("Transpose", {data}, {{"perm", Ints{1, 0, 2}}});
  };
  const Dim ahead = elements_ahead(batch, data);
  const Dim front = product(part_of(old, 0, axis));
  if (ahead != 1) swap_first_two({ahead, count, floor_div(product(old), ahead)});
  if (front != 1) swap_first_two({count, front, floor_div(product(old), front)});
  const Shape result = with_batch_at(batch, old, axis);
  node.set_input(0, data);
  become(batch.model, node, "Reshape", target_for(batch, builder, result));
  infer_facts(batch.model, node);
  node.output()->fact.shape = result;
  return {Role::kRows, {axis}};
}

void write_target(const Batch& batch, Node& node, const Shape& old, const std::vector<Dim>& target,
                  int64_t axis) {
  Builder builder = builder_before(batch.model, node);
  const Value* data = node.input(0);
  std::optional<Ints> sizes = constant_sizes(old);
  // A size that the target leaves open must stay so if other sizes are freed too.
  const bool keeps_open_size = !batch.is_alone && std::ranges::count(target, Dim(-1)) > 0;
  if (sizes && !keeps_open_size) {
    const bool copies =
        batch.is_placed(data) && batch.place_of(data).axis == axis && batch.old_span_of(data) == old[axis];
    (*sizes)[axis] = copies ? 0 : -1;
    return become(batch.model, node, "Reshape", builder.ints(*sizes));
  }
  if (!node.is("Reshape") || node.input(1) == nullptr)
    return become(batch.model, node, "Reshape", target_for(batch, builder, with_batch_at(batch, old, axis)));
  if (axis < std::ssize(target) && target[axis] == 0) return;
  node.set_input(1, batch.scaled(builder, node.input(1), axis, std::ssize(old)));
}

// Returns where the output holds the samples, if the old shapes tell. A transposition is left to the caller.
std::optional<ReshapePlace> adapt_reshape(const Batch& batch, Node& node) {
  const Value* data = node.input(0);
  const Value* stated = node.is("Reshape") ? node.input(1) : nullptr;
  const std::vector<Dim> target = stated != nullptr ? stated->fact.elements().value_or(Shape{}) : Shape{};
  if (!batch.old_shapes.contains(node.output()) || !at_large_prime(elements_ahead(batch, data)))
    return std::nullopt;
  const auto follows =
      std::ranges::find_if(target, [&](const Dim& size) { return mentions(size, batch.name); });
  if (follows != target.end()) return ReshapePlace{follows - target.begin()};
  const Shape& old = batch.old_shapes.at(node.output());
  if (old.empty()) {
    become(batch.model, node, "Reshape", builder_before(batch.model, node).ints({-1}));
    return ReshapePlace{0};
  }

  const std::vector<ReshapePlace> places = places_after_reshape(batch, node, target);
  if (places.empty())
    refuse_as_unproven(fmt::format("it spreads them over several axes of {}", to_string(old)));
  const ReshapePlace place = places[batch.search.choose(node, "axis", places.size())];
  if (place.transposes) return place;
  const bool is_open = place.axis < std::ssize(target) && target[place.axis] == -1;
  const bool adapts =
      is_open || (infers(batch.model, node) && batch.axes_of(node.output()) == Ints{place.axis});
  if (!adapts && (data->fact.shape || stated != nullptr)) write_target(batch, node, old, target, place.axis);
  return place;
}

// The size of `axis`, and no other, must grow with the number of samples.
void check_target(const Batch& batch, const Node& reshape, int64_t axis) {
  const NodeOperands op(reshape);
  const std::vector<Dim> target = op.dims("shape");
  const int64_t from = batch.place_of(reshape.input(0)).axis;
  for (int64_t i = 0; i < std::ssize(target); ++i) {
    const bool copies_batch = target[i] == 0 && i == from && !op.flag("allowzero");
    const bool grows = copies_batch || mentions(target[i], batch.name);
    const bool fits = copies_batch || target[i] == -1 ||
                      (grows && (target[i].has_unknown() || batch.is_proportional(target[i])));
    if (i == axis ? !fits : grows)
      refuse_as_unproven(fmt::format("its target {} cuts across them", to_string(target)));
  }
}

// How many rows of other axes come before the samples in `axis` of the result.
Dim outer_rows(const Batch& batch, const Node& node, int64_t axis) {
  const BatchPlace& from = batch.place_of(node.input(0));
  const Shape& result = *node.output()->fact.shape;
  const Dim ahead =
      from.outer * (from.axis > 0 ? product(part_of(NodeOperands(node).shape(0), 0, from.axis)) : Dim(1));
  const Dim front = product(part_of(result, 0, axis));
  if (ahead == front) return 1;
  const std::optional<int64_t> elements = batch.at_typical_sizes(ahead), rows = batch.at_typical_sizes(front);
  const std::optional<int64_t> span = batch.at_typical_sizes(batch.at_old_size(result[axis]));
  if (!elements || !rows || !span) throw NotKnown{};
  if (*elements == 0 || *rows == 0 || *elements % *rows != 0 ||
      *span % checked_multiply(*elements / *rows, batch.old_size) != 0)
    refuse_as_unproven(fmt::format("its result {} cuts across them", to_string(result)));
  return floor_div(ahead, front);
}

}  // namespace

Roles follow_reshape(const Batch& batch, Node& node) {
  const Value* data = node.input(0);
  const Value* stated = node.input(1);
  if (!batch.has_rows(data) || (!batch.is_shared(stated) && !counted_element(batch, stated)))
    refuse_as_mixing(fmt::format("its target {} depends on them", quote(stated->name())));
  const std::vector<Dim> offsets = offsets_after(batch, node);
  const std::optional<ReshapePlace> place = adapt_reshape(batch, node);
  if (place && place->transposes) {
    Role role = transpose_samples(batch, node, place->axis);
    role.offsets = offsets;
    return {role};
  }
  std::optional<int64_t> axis = place ? std::optional(place->axis) : std::nullopt;
  infer_facts(batch.model, node);
  Value* result = node.output();
  if (!axis && batch.axes_of(result).size() == 1) axis = batch.axes_of(result).front();
  if (!axis || !result->fact.shape) throw NotKnown{};
  if (node.is("Reshape")) check_target(batch, node, *axis);

  // Inference cannot always cancel the batch in a size that the target leaves open.
  Shape& shape = *result->fact.shape;
  const auto old = batch.old_shapes.find(result);
  const bool has_old = old != batch.old_shapes.end() && old->second.size() == shape.size();
  for (int64_t i = 0; i < std::ssize(shape); ++i) {
    if (i == *axis) continue;
    shape[i] = batch.at_old_size(shape[i]);
    if (has_old && shape[i].has_unknown() && !old->second[i].has_unknown()) shape[i] = old->second[i];
  }
  const Dim outer = outer_rows(batch, node, *axis);
  const bool keeps_axis =
      outer == batch.place_of(data).outer && batch.is_placed(data) && batch.span_of(data) == shape[*axis];
  return {{.kind = Role::kRows,
           .place = {*axis, outer},
           .is_uniform = keeps_axis && batch.role_of(data).is_uniform,
           .offsets = offsets}};
}

bool stands_for_reshape(const Batch& batch, const Node& node) {
  const Value* data = node.input(0);
  if (!is_any_of(node, {"Squeeze", "Unsqueeze"}) || batch.old_size != 1 || !batch.is_placed(data) ||
      batch.has_added_axis(data) || !batch.old_shapes.contains(node.output()))
    return false;
  // The readings differ only where a Squeeze removes the batch axis, or an Unsqueeze could give it back.
  const bool has_own_axis = batch.old_span_of(data) == 1;
  if (node.is("Squeeze") != has_own_axis) return false;
  if (node.is("Squeeze")) {
    const Ints axes = normalize_axes(NodeOperands(node).integers("axes"), Builder::rank(data));
    if (!axes.empty() && std::ranges::count(axes, batch.place_of(data).axis) == 0) return false;
  }
  return batch.search.choose(node, "is a reshape", 2) == 1;
}

void adapt_squeeze(const Batch& batch, Node& node) {
  const Value* data = node.input(0);
  if (!batch.old_shapes.contains(data)) return;
  const Shape& old = batch.old_shapes.at(data);
  const int64_t batch_axis = batch.place_of(data).axis;
  const Ints stated = NodeOperands(node).integers("axes");
  Ints axes = stated;
  for (int64_t axis = 0; stated.empty() && axis < std::ssize(old); ++axis) {
    if (old[axis] == 1) axes.push_back(axis);
  }
  for (int64_t& axis : axes) {
    axis = normalize_axis(axis, std::ssize(old));
    if (batch.has_added_axis(data) && axis >= batch_axis) ++axis;
  }
  std::erase(axes, batch_axis);
  if (axes.empty()) return become(batch.model, node, "Identity", nullptr);
  if (axes != stated) set_operand(batch.model, node, "axes", axes);
}

}  // namespace nnferry::simplify
