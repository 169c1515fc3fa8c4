#include "ops/traits/axes.h"

#include <algorithm>

namespace nnferry {

AxisMap same_axis(const AxisQuery& query) { return moved_axis(query, query.axis); }

AxisMap same_axis_unless(bool is_mixed, const AxisQuery& query) {
  if (is_mixed) combines_elements();
  return same_axis(query);
}

AxisMap broadcast_axis(const AxisQuery& query) {
  AxisMap axes = {{{query.position, {query.axis}}}, {query.axis}};
  const bool is_legacy =
      query.op.node().attribute("axis") != nullptr;  // before opset 7, it places the second input
  for (size_t position = 0; position < query.op.input_count(); ++position) {
    if (position == query.position || !query.op.has_input(position)) continue;
    if (is_single_number(query.op.input(position)) && query.op.rank(position) <= query.axis + 1) continue;
    const auto end_of = [&](size_t input) {
      return is_legacy && input == 1
                 ? stated_axis(query.op, query.op.integer("axis")) + query.op.rank(1) - query.op.rank(0)
                 : 0;
    };
    const int64_t from_end = query.from_end() + end_of(query.position);
    const int64_t axis = query.op.rank(position) + from_end - end_of(position);
    if (axis >= 0 && axis < query.op.rank(position))
      axes.inputs[position] = {axis, query.op.version() >= 7 || !query.op.node().domain.empty()};
    axes.outputs = {from_end};
  }
  return axes;
}

AxisMap mixes_all_axes(const AxisQuery& /*query*/) { combines_elements(); }

AxisMap mixes_last_axis(const AxisQuery& query) { return same_axis_unless(query.from_end() == -1, query); }

AxisMap mixes_last_two_axes(const AxisQuery& query) {
  return same_axis_unless(query.from_end() >= -2, query);
}

AxisMap mixes_stated_axis(const AxisQuery& query) {
  return same_axis_unless(query.axis == stated_axis(query.op, query.op.integer("axis")), query);
}

AxisMap softmax_axes(const AxisQuery& query) {
  const Operands& op = query.op;
  // QLinearSoftmax states which version of Softmax it stands for.
  if (op.integer("opset", op.version()) >= 13) return mixes_stated_axis(query);
  return same_axis_unless(query.axis >= stated_axis(op, op.integer("axis")), query);
}

AxisMap normalized_from(const AxisQuery& query, int64_t first) {
  if (query.from_end() + query.op.rank(0) >= stated_axis(query.op, first)) combines_elements();
  AxisMap axes = {.outputs = {query.from_end()}};
  for (size_t position = 0; position < query.op.input_count(); ++position) {
    if (query.op.has_input(position) && query.op.rank(position) + query.from_end() >= 0)
      axes.inputs[position] = {query.op.rank(position) + query.from_end(), position > 0};
  }
  return axes;
}

AxisMap concatenated(const AxisQuery& query, size_t first, size_t step) {
  const int64_t joined = query.op.integer("axis");
  if (joined == (joined < 0 ? query.from_end() : query.axis)) combines_elements();
  AxisMap axes = {.outputs = {query.axis}};
  for (size_t position = first; position < query.op.input_count(); position += step)
    axes.inputs[position] = {query.axis};
  return axes;
}

AxisMap with_batch_first(const AxisQuery& query, const std::vector<BatchedInput>& inputs) {
  const Operands& op = query.op;
  AxisMap axes = {.outputs = {0}};
  for (const BatchedInput& input : inputs) {
    if (op.has_input(input.position) && (input.rank == 0 || op.rank(input.position) == input.rank))
      axes.inputs[input.position] = {0, input.broadcasts};
  }
  return axes;
}

AxisMap feature_rows(const AxisQuery& query) {
  std::vector<BatchedInput> inputs;
  for (size_t position = 0; position < query.op.input_count(); ++position) {
    if (query.op.rank(position) < 2) combines_elements();
    inputs.push_back({position});
  }
  return with_batch_first(query, inputs);
}

bool is_single_number(const Fact& fact) { return fact.shape && product(*fact.shape) == 1; }

std::optional<int64_t> entry_of_axis(const AxisQuery& query) {
  const Ints axes = query.op.integers("axes");
  if (axes.empty()) return query.axis;
  const auto entry =
      std::ranges::find_if(axes, [&](int64_t axis) { return stated_axis(query.op, axis) == query.axis; });
  return entry != axes.end() ? std::optional(entry - axes.begin()) : std::nullopt;
}

std::optional<Dim> size_entry(const AxisQuery& query, std::string_view name, std::optional<int64_t> entry) {
  const std::vector<Dim> sizes = query.op.dims(name);
  for (int64_t i = 0; i < std::ssize(sizes); ++i) {
    if (i != entry && query.varies_with_axis(sizes[i])) throw AxisMixed{Mixing::kSizesAnotherAxis};
  }
  return entry && *entry >= 0 && *entry < std::ssize(sizes) ? std::optional(sizes[*entry]) : std::nullopt;
}

bool is_whole_axis(const AxisQuery& query, const Dim& size) {
  return query.are_equal(size, query.op.shape(0)[query.axis]);
}

}  // namespace nnferry
