// Tracks the batch axis through Reshape and similar nodes.

#include <algorithm>

#include "analysis/inference.h"
#include "base/tensors/sizes.h"
#include "base/text.h"
#include "simplify/edit.h"
#include "simplify/freeing/batch.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

// The axis of `shape` for a batch that has `ahead` elements in front of it. A batch of one fits into any
// gap between two axes, so an axis of its own is preferred: the one that the target leaves open, or else
// the one with as many axes of size 1 before it as in the input.
std::optional<int64_t> axis_for_batch(const Batch& batch, const Shape& shape, int64_t ahead,
                                      int64_t ones_before, const std::vector<Dim>& target) {
  std::vector<int64_t> own;
  std::optional<int64_t> shared;
  int64_t front = 1;
  for (int64_t axis = 0; axis < std::ssize(shape) && front > 0 && front <= ahead; ++axis) {
    const std::optional<int64_t> size = at_large_prime(shape[axis]);
    if (!size) {
      if (!own.empty()) return own.front();
      return !shared && front == ahead ? axis : shared;
    }
    if (front == ahead && *size == batch.old_size) {
      if (axis < std::ssize(target) && target[axis] == -1) return axis;
      own.push_back(axis);
    }
    const int64_t through = checked_multiply(front, *size);
    if (!shared && ahead % front == 0 && through % checked_multiply(ahead, batch.old_size) == 0)
      shared = axis;
    front = through;
  }
  return own.empty() ? shared : own[std::min(ones_before, std::ssize(own) - 1)];
}

void become(const Model& model, Node& node, const std::string& op_type, Value* operand) {
  node.op_type = op_type;
  node.schema = find_schema("", op_type, opset_of(model));
  for (const char* name : {"axis", "axes", "allowzero"}) node.remove_attribute(name);
  node.set_inputs(operand != nullptr ? Values{node.input(0), operand} : Values{node.input(0)});
}

void write_target(const Batch& batch, Node& node, const Shape& old, const std::vector<Dim>& target,
                  int64_t axis) {
  Builder builder = builder_before(batch.model, node);
  const Value* data = node.input(0);
  std::optional<Ints> sizes = constant_sizes(old);
  if (sizes) {
    const bool copies =
        batch.is_placed(data) && batch.place_of(data).axis == axis && batch.old_span_of(data) == old[axis];
    (*sizes)[axis] = copies ? 0 : -1;
    return become(batch.model, node, "Reshape", builder.ints(*sizes));
  }
  if (!node.is("Reshape") || node.input(1) == nullptr) refuse_as_mixing("it joins them with free sizes");
  if (axis < std::ssize(target) && target[axis] == 0) return;
  node.set_input(1, batch.scaled(builder, node.input(1), axis, std::ssize(old)));
}

// Returns the axis of the output that holds the samples, if the old shapes tell.
std::optional<int64_t> adapt_reshape(const Batch& batch, Node& node) {
  const Value* data = node.input(0);
  const BatchPlace& from = batch.place_of(data);
  const Shape before = data->fact.shape ? part_of(*data->fact.shape, 0, from.axis) : Shape{};
  const Dim ahead = product(before) * from.outer;
  const Value* stated = node.is("Reshape") ? node.input(1) : nullptr;
  const std::vector<Dim> target = stated != nullptr ? stated->fact.elements().value_or(Shape{}) : Shape{};
  if (!batch.old_shapes.contains(node.output()) || !at_large_prime(ahead)) return std::nullopt;
  const Shape& old = batch.old_shapes.at(node.output());
  const auto follows =
      std::ranges::find_if(target, [&](const Dim& size) { return mentions(size, batch.name); });
  const auto is_one = [](const Dim& size) { return size == 1; };
  const int64_t ones = std::find_if_not(before.rbegin(), before.rend(), is_one) - before.rbegin();
  const std::optional<int64_t> axis = follows != target.end()
                                          ? follows - target.begin()
                                          : axis_for_batch(batch, old, *at_large_prime(ahead), ones, target);
  if (!axis && !old.empty())
    refuse_as_mixing(fmt::format("it spreads them over several axes of {}", to_string(old)));
  if (!axis) {
    become(batch.model, node, "Reshape", builder_before(batch.model, node).ints({-1}));
    return 0;
  }
  const bool is_open = *axis < std::ssize(target) && target[*axis] == -1;
  const bool adapts = follows != target.end() || is_open ||
                      (infers(batch.model, node) && batch.axes_of(node.output()) == Ints{*axis});
  if (!adapts && (data->fact.shape || stated != nullptr)) write_target(batch, node, old, target, *axis);
  return axis;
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
      refuse_as_mixing(fmt::format("its target {} cuts across them", to_string(target)));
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
    refuse_as_mixing(fmt::format("its result {} cuts across them", to_string(result)));
  return floor_div(ahead, front);
}

}  // namespace

Roles follow_reshape(const Batch& batch, Node& node) {
  const Value* data = node.input(0);
  const Value* stated = node.input(1);
  if (!batch.has_rows(data) || (!batch.is_shared(stated) && !counted_element(batch, stated)))
    refuse_as_mixing(fmt::format("its target {} depends on them", quote(stated->name())));
  const std::vector<Dim> offsets = offsets_after(batch, node);
  std::optional<int64_t> axis = adapt_reshape(batch, node);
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
