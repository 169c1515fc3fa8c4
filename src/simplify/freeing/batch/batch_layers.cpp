// Tracks the batch axis through a node by the axis rule in its operator's traits.

#include <algorithm>

#include "analysis/inference.h"
#include "base/text.h"
#include "ir/op_types.h"
#include "ops/traits/axes.h"
#include "ops/traits/query.h"
#include "simplify/edit.h"
#include "simplify/freeing/batch/batch.h"

namespace nnferry::simplify {
namespace {

// The input whose order of rows the others must share.
size_t find_reference_input(const Batch& batch, const Node& node) {
  std::optional<size_t> uniform;
  for (size_t position = 0; position < node.inputs().size(); ++position) {
    const Role& role = batch.role_of(node.input(position));
    if (role.kind == Role::kRows && !role.is_uniform) return position;
    if (role.kind == Role::kRows && !uniform) uniform = position;
  }
  if (!uniform) throw NotKnown{};
  return *uniform;
}

// A value that depends on the batch size may only be used as the output's shape. The axis rule checks for
// which axis.
void check_counts(const Batch& batch, const Node& node) {
  const Value* sizes = nullptr;
  if (is_any_of(node, {"Expand", "AffineGrid"})) sizes = node.input(1);
  if (node.is("Resize")) sizes = named_input(node, "sizes");
  if (is_any_of(node, {"Slice", "DynamicSlice"})) sizes = node.input(2);
  for (const Value* input : node.inputs().first(node.is("CastLike") ? 1 : node.inputs().size())) {
    if (batch.role_of(input).kind != Role::kCount) continue;
    if (input != sizes || std::ranges::count(node.inputs(), input) > 1 || !counted_element(batch, input))
      refuse_as_mixing(fmt::format("its input {} depends on how many there are", quote(input->name())));
  }
}

void adapt_to_batch(const Batch& batch, Node& node) {
  const Value* data = node.input(0);
  if (std::ranges::any_of(node.inputs(), [&](const Value* input) { return batch.has_added_axis(input); }))
    adapt_axes(batch, node);
  if (!batch.is_placed(data)) return;
  try {
    if (node.is("Slice"))
      open_slice(batch.model, node, batch.place_of(data).axis, batch.old_span_of(data),
                 /*keeps_limits=*/false);
    if (node.is("Squeeze")) adapt_squeeze(batch, node);
    if (node.is("Expand")) adapt_expand(batch, node);
    if (node.is("Resize")) adapt_resize(batch, node);
  } catch (const NotKnown&) {  // it may work unchanged
  }
}

// A Concat along the batch axis puts the rows of its inputs one after the other.
std::optional<Role> join_rows(const Batch& batch, const Node& node, const Value* reference) {
  const BatchPlace& place = batch.place_of(reference);
  if (!node.is("Concat") ||
      normalize_axis(NodeOperands(node).integer("axis"), NodeOperands(node).rank(0)) != place.axis)
    return std::nullopt;
  Role joined = {Role::kRows, {place.axis, 0}};
  for (const Value* input : node.inputs()) {
    const BatchPlace& own = batch.place_of(input);
    const bool is_alike = batch.has_rows(input) && own.axis == place.axis &&
                          batch.span_of(input) * place.outer == batch.span_of(reference) * own.outer;
    if (!is_alike)
      refuse_as_mixing(fmt::format("it adds other rows to axis {}, which holds them", place.axis));
    joined.place.outer += own.outer;
  }
  return joined;
}

[[noreturn]] void refuse_by_rule(Mixing how, int64_t axis) {
  switch (how) {
    case Mixing::kTakesPart:
      refuse_as_mixing("it takes only some of them");
    case Mixing::kRepeats:
      refuse_as_mixing("it repeats them along their own axis");
    case Mixing::kSizesAnotherAxis:
      refuse_as_mixing("the size of another axis follows their number");
    case Mixing::kOnlyScalesHaveIt:
      refuse_as_unproven("its scales differ among them, and its data does not");
    case Mixing::kTransposesBatchAxes:
      refuse_as_unproven("it transposes its leading axes");
    case Mixing::kCombines:
      break;
  }
  refuse_along_axis(axis);
}

AxisMap find_axes(const Batch& batch, const Node& node, size_t position) {
  const AxisRule rule = traits_of(node).axes;
  if (rule == nullptr) refuse_as_unproven("this operator is not known to keep them apart");
  const NodeOperands op(node);
  const AxisQuery query = {.op = op,
                           .position = position,
                           .axis = batch.place_of(node.input(position)).axis,
                           .varies_with_axis = [&](const Dim& size) { return mentions(size, batch.name); },
                           .are_equal = [&](const Dim& a, const Dim& b) { return batch.are_equal(a, b); }};
  try {
    return rule(query);
  } catch (const AxisMixed& mixed) {
    refuse_by_rule(mixed.how, query.axis);
  }
}

// Returns whether the input has rows that differ.
bool fit_input(const Batch& batch, Node& node, size_t position, const AxisMap& axes, const Value* reference) {
  const Value* input = node.input(position);
  const auto wanted = axes.inputs.find(position);
  if (batch.has_rows(input)) {
    const int64_t axis = batch.place_of(input).axis;
    if (wanted == axes.inputs.end())
      refuse_as_mixing(
          fmt::format("it does not keep them apart along axis {} of {}", axis, quote(input->name())));
    if (wanted->second.axis != axis)
      refuse_as_unproven(fmt::format("{} holds them along axis {}, and the other inputs need them along {}",
                                     quote(input->name()), axis, wanted->second.axis));
    require_same_order(batch, input, reference);
    return !batch.role_of(input).is_uniform;
  }
  if (input == nullptr || wanted == axes.inputs.end()) return false;
  const int64_t axis = wanted->second.axis;
  if (!input->fact.shape) throw NotKnown{};
  const Dim size = Builder::dim(input, axis);
  if (size == 1 && wanted->second.broadcasts) return false;
  if (size.has_unknown()) throw NotKnown{};
  if (size != batch.old_span_of(reference))
    refuse_as_unproven(
        fmt::format("{} has {} rows along their axis, and no batch", quote(input->name()), size.text()));
  repeat_for_each_sample(batch, node, position, {axis, batch.place_of(reference).outer});
  return size != 1;
}

// MaxPool's indices refer to the flattened input, batch axis included.
std::vector<Dim> pooling_offsets(const Batch& batch, const Node& node) {
  const Value* image = node.input(0);
  if (batch.place_of(image).axis != 0 || batch.place_of(image).outer != 1)
    refuse_as_mixing("its indices count through them");
  return {batch.at_old_size(product(NodeOperands(node).shape(0)))};
}

}  // namespace

Roles follow_layer(const Batch& batch, Node& node) {
  check_counts(batch, node);
  const size_t position = node.is("CastLike") ? 0 : find_reference_input(batch, node);
  const Value* reference = node.input(position);
  adapt_to_batch(batch, node);
  const std::vector<Dim> offsets = offsets_after(batch, node);
  if (const std::optional<Role> joined = join_rows(batch, node, reference)) {
    if (!offsets.empty()) refuse_as_mixing("it joins indices into the whole batch");
    infer_facts(batch.model, node);
    return {*joined};
  }

  const AxisMap axes = find_axes(batch, node, position);
  const std::vector<size_t> transposed = transpose_states(batch, node);
  bool rows_differ = false;
  for (size_t input = 0; input < (node.is("CastLike") ? 1 : node.inputs().size()); ++input) {
    if (std::ranges::count(transposed, input) > 0 || fit_input(batch, node, input, axes, reference))
      rows_differ = true;
  }
  infer_facts(batch.model, node);

  Roles roles(node.outputs().size());
  for (size_t output = 0; output < roles.size(); ++output) {
    const Value* result = node.output(output);
    if (result == nullptr || !result->is_used()) continue;
    int64_t axis = axes.outputs[std::min(output, axes.outputs.size() - 1)];
    if (axis < 0 && !result->fact.shape) throw NotKnown{};
    if (axis < 0) axis += Builder::rank(result);
    roles[output] = {.kind = Role::kRows,
                     .place = {axis, batch.place_of(reference).outer},
                     .is_uniform = !rows_differ,
                     .offsets = node.is("MaxPool") && output == 1 ? pooling_offsets(batch, node) : offsets};
  }
  return roles;
}

}  // namespace nnferry::simplify
