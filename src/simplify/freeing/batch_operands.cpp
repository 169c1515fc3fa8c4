// Operands that were made for the old number of samples.

#include <algorithm>

#include "base/text.h"
#include "ops/movement.h"
#include "simplify/edit.h"
#include "simplify/freeing/batch.h"

namespace nnferry::simplify {
namespace {

// The part of an operand that belongs to one sample of the old batch, which must be that of every other.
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

void repeat_for_each_sample(const Batch& batch, Node& node, size_t position, int64_t axis,
                            const Value* guide) {
  Value* operand = node.input(position);
  if (batch.sampled.contains(operand) || operand->fact.rank().value_or(0) <= axis) return;
  Builder builder = builder_before(batch.model, node);
  const int64_t rank = Builder::rank(operand);
  if (batch.places.at(guide).outer != 1)
    unsupported("{} cannot be repeated for samples that lie between other rows", quote(operand->name()));
  Value* part = part_of_one_sample(batch, builder, operand, axis);
  node.set_input(position, builder.op("Tile", {part, batch.among_ones(builder, axis, rank)}));
}

}  // namespace

void mend_expand(const Batch& batch, Node& node) {
  const Value* data = node.input(0);
  Ints sizes = NodeOperands(node).integers("shape");
  const int64_t position = batch.places.at(data).axis + std::ssize(sizes) - Builder::rank(data);
  if (position < 0 || sizes[position] == 1) return;
  if (batch.old_span_of(data) != sizes[position]) mixes("it repeats them along their own axis");
  sizes[position] = 1;
  set_operand(batch.model, node, "shape", sizes);
}

void mend_resize(const Batch& batch, Node& node) {
  Value* stated = named_input(node, "sizes");
  if (stated == nullptr) return;
  const Value* data = node.input(0);
  const NodeOperands operands(node);
  const std::vector<Dim> sizes = operands.dims("sizes");
  Ints axes = node.attribute("axes") != nullptr ? operands.integers("axes") : Ints{};
  for (int64_t& axis : axes) axis = normalize_axis(axis, Builder::rank(data));
  const int64_t axis = batch.places.at(data).axis;
  const int64_t position = axes.empty() ? axis : std::ranges::find(axes, axis) - axes.begin();
  if (position >= std::ssize(sizes) || sizes[position] != batch.old_span_of(data)) return;
  Builder builder = builder_before(batch.model, node);
  node.set_input(*node.schema->input_position("sizes"),
                 batch.scaled(builder, stated, position, std::ssize(sizes)));
}

void mend_concat(const Batch& batch, Node& node, const Value* guide) {
  const int64_t axis = batch.places.at(guide).axis;
  const bool joins_samples = normalize_axis(NodeOperands(node).integer("axis"), Builder::rank(guide)) == axis;
  for (size_t position = 0; position < node.inputs().size(); ++position) {
    const Value* input = node.input(position);
    if (joins_samples) {
      const bool is_alike = batch.is_placed(input) && batch.places.at(input).axis == axis &&
                            batch.span_of(input) * batch.places.at(guide).outer ==
                                batch.span_of(guide) * batch.places.at(input).outer;
      if (!is_alike) mixes(fmt::format("it adds other rows to axis {}, which holds them", axis));
    } else if (!batch.places.contains(input)) {
      repeat_for_each_sample(batch, node, position, axis, guide);
    }
  }
}

void mend_broadcast(const Batch& batch, Node& node, const Value* guide) {
  const int64_t from_end = Builder::rank(guide) - batch.places.at(guide).axis;
  const Dim old_span = batch.old_span_of(guide);
  if (old_span == 1 || (node.is("MatMul") && from_end <= 2)) return;
  for (size_t position = 0; position < node.inputs().size(); ++position) {
    const Value* input = node.input(position);
    const int64_t axis = input->fact.rank().value_or(0) - from_end;
    if (!batch.places.contains(input) && axis >= 0 && Builder::dim(input, axis) == old_span)
      repeat_for_each_sample(batch, node, position, axis, guide);
  }
}

void mend_states(const Batch& batch, Node& node) {
  const Value* data = node.input(0);
  const int64_t axis = batch.places.at(data).axis;
  for (const std::string_view name : {"sequence_lens", "initial_h", "initial_c"}) {
    Value* state = named_input(node, name);
    if (state == nullptr) continue;
    const int position = *node.schema->input_position(name);
    if (!batch.places.contains(state)) {
      repeat_for_each_sample(batch, node, position, name == "sequence_lens" ? 0 : axis, data);
    } else if (state->fact.rank() == 3 && batch.places.at(state).axis == 1 - axis &&
               Builder::dim(state, axis) == 1) {
      // With one sample and one direction, the two axes could not be told apart.
      node.set_input(position,
                     builder_before(batch.model, node).op("Transpose", {state}, {{"perm", Ints{1, 0, 2}}}));
    }
  }
}

}  // namespace nnferry::simplify
