// Values that are computed from the batch size: shapes, and tensors that are created from them.

#include <algorithm>

#include "analysis/inference.h"
#include "ir/op_types.h"
#include "ops/core/apply.h"
#include "ops/traits/query.h"
#include "simplify/freeing/batch/batch.h"

namespace nnferry::simplify {
namespace {

using BatchMask = std::vector<bool>;

// How many elements a value has, if they are few enough to be followed one by one.
std::optional<int64_t> small_count(const Value* value) {
  const std::optional<Ints> sizes = value != nullptr ? value->fact.sizes() : std::nullopt;
  if (!sizes || element_count(*sizes) > kMaxTrackedElements) return std::nullopt;
  return element_count(*sizes);
}

BatchMask mask_of(const Batch& batch, const Value* value) {
  const std::optional<int64_t> count = small_count(value);
  if (!count) throw NotKnown{};
  const Role& role = batch.role_of(value);
  return role.counted.empty() ? BatchMask(*count, role.kind == Role::kCount) : role.counted;
}

// Runs an operator that only moves elements on the masks of its inputs.
BatchMask moved_mask(const Batch& batch, const Node& node, size_t output, uint32_t moved_inputs) {
  std::vector<Datum> inputs(node.inputs().size());
  for (size_t position = 0; position < inputs.size(); ++position) {
    const Value* input = node.input(position);
    if (input == nullptr) continue;
    if ((moved_inputs >> std::min<size_t>(position, 31) & 1U) != 0) {
      const BatchMask mask = mask_of(batch, input);
      inputs[position] =
          Tensor::of(*input->fact.sizes(), Ints(mask.begin(), mask.end())).cast(input->fact.dtype);
    } else if (batch.is_shared(input) && input->fact.constant) {
      inputs[position] = *input->fact.constant;
    } else {
      throw NotKnown{};
    }
  }
  const Ints moved = evaluate_node(node, inputs)[output].tensor().cast(DType::kInt64).ints();
  return {moved.begin(), moved.end()};
}

BatchMask combined_mask(const Batch& batch, const Node& node, size_t count) {
  BatchMask mask(count);
  for (const Value* input : node.inputs().first(node.is("CastLike") ? 1 : node.inputs().size())) {
    if (batch.is_shared(input)) continue;
    const BatchMask own = mask_of(batch, input);
    for (size_t i = 0; i < count; ++i) mask[i] = mask[i] || own.size() != count || own[i];
  }
  return mask;
}

Role count_role(const Batch& batch, const Node& node, size_t output) {
  const std::optional<int64_t> count = small_count(node.output(output));
  if (!count) return {Role::kCount};
  BatchMask mask(*count, true);
  try {
    const uint32_t moved_inputs = traits_of(node).moved_inputs;
    if (has_class(node, OpClass::kElementwise)) {
      mask = combined_mask(batch, node, *count);
    } else if (moved_inputs != 0) {
      mask = moved_mask(batch, node, output, moved_inputs);
    }
  } catch (const NotKnown&) {  // any element may depend on it
  }
  // An unknown in the shape of rows is that of another axis. Elsewhere it may hide the number of samples.
  const bool shows_all = node.is("Shape") && batch.has_rows(node.input(0));
  const Fact& fact = node.output(output)->fact;
  const std::vector<Dim> elements = fact.elements().value_or(Shape{});
  for (size_t i = 0; i < elements.size(); ++i) {
    if (!mentions(elements[i], batch.name) && (shows_all || !elements[i].has_unknown())) mask[i] = false;
  }
  if (fact.constant || std::ranges::count(mask, true) == 0) return {};
  return {.kind = Role::kCount, .counted = mask};
}

// The role of a tensor that is created from the batch size alone, as by ConstantOfShape, Expand or Range.
std::optional<Role> generated_rows(const Batch& batch, const Node& node) {
  const bool fills = node.is("ConstantOfShape");
  if (!fills && !(is_any_of(node, {"Expand", "Tile", "Range"}) && batch.is_shared(node.input(0))))
    return std::nullopt;
  const Value* sizes = node.input(fills ? 0 : 1);
  const std::optional<int64_t> entry = counted_element(batch, sizes);
  const Value* result = node.output();
  if (!entry || !result->fact.shape) return std::nullopt;
  const std::vector<Dim> elements = *sizes->fact.elements();
  const int64_t from_end = *entry - std::ssize(elements);
  if (!batch.is_proportional(elements[*entry]) || !batch.is_proportional(Builder::dim(result, from_end)))
    return std::nullopt;

  Role role = {.kind = Role::kRows, .place = {Builder::rank(result) + from_end}, .is_uniform = true};
  if (node.is("Range")) {
    if (node.input(0)->fact.elements() != Shape{0} || !batch.is_shared(node.input(2))) return std::nullopt;
    role.offsets = {batch.at_old_size(elements[*entry])};
    role.is_uniform = false;
  } else if (node.is("Tile")) {
    role.is_uniform = Builder::dim(node.input(0), from_end) == 1;
  }
  return role;
}

}  // namespace

std::optional<int64_t> counted_element(const Batch& batch, const Value* sizes) {
  const BatchMask& mask = batch.role_of(sizes).counted;
  const std::optional<std::vector<Dim>> elements = sizes->fact.elements();
  if (!elements || std::ranges::count(mask, true) != 1) return std::nullopt;
  const int64_t entry = std::find(mask.begin(), mask.end(), true) - mask.begin();
  return mentions((*elements)[entry], batch.name) ? std::optional(entry) : std::nullopt;
}

Roles follow_count(const Batch& batch, Node& node) {
  Value* data = node.input(0);
  if (node.is("Shape") && batch.has_added_axis(data)) {
    // One sample has the shape that the original saw.
    Builder builder = builder_before(batch.model, node);
    node.set_input(0,
                   builder.op("Gather", {data, builder.integer(0)}, {{"axis", batch.place_of(data).axis}}));
    infer_facts(batch.model, node);
    return {{}};
  }
  if (node.is("Expand") && batch.is_shared(data)) adapt_expand_of_shared(batch, node);
  infer_facts(batch.model, node);
  if (node.is("CastLike") && batch.is_shared(data)) return {{}};
  if (node.output() == nullptr) return {{Role::kCount}};
  if (const std::optional<Role> rows = generated_rows(batch, node)) return {*rows};
  Roles roles;
  for (size_t output = 0; output < node.outputs().size(); ++output)
    roles.push_back(count_role(batch, node, output));
  return roles;
}

}  // namespace nnferry::simplify
