// Operators that select along axes: Slice and Gather.
#include <algorithm>

#include "ops/core/operator.h"
#include "ops/core/symbolic_elements.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

// A bound as a position from the front, not yet clamped to the axis.
Dim position_of(const Dim& bound, const Dim& size) {
  if (bound.is_constant() && !size.is_constant()) {
    // Exporters write the limits of int32 or int64 to mean "to the end" of an axis of unknown size.
    if (*bound.constant() >= INT32_MAX) return size;
    if (*bound.constant() <= -INT32_MAX) return -1;
  }
  // A bound of size - 1 is negative only on an empty axis, where it does not matter.
  if (is_shown_non_negative(bound) || bound == size - 1) return bound;
  if (less(bound, 0) == Truth::kYes) return bound + size;
  const Dim is_negative = min(max(-bound, 0), 1);
  return bound + is_negative * size;
}

// What is selected along one axis.
struct Selection {
  Dim first;
  Dim count;
  int64_t step = 1;
};

Selection select(const Dim& size, const Dim& start, const Dim& end, const Dim& stated_step) {
  require(stated_step != 0, "a step must not be zero");
  if (!stated_step.is_constant() || !comes_from_sizes(start) || !comes_from_sizes(end)) {
    return {Dim::unknown(), Dim::unknown()};
  }
  const int64_t step = std::max(*stated_step.constant(), -INT64_MAX);
  const Dim from = position_of(start, size);
  const Dim to = position_of(end, size);
  if (step < 0) {
    const Dim first = min(max(from, 0), size - 1);
    return {first, ceil_div(max(first - min(max(to, -1), size), 0), -step), step};
  }
  if (less_equal(to, from) == Truth::kYes) return {0, 0, step};
  const Dim stop = min(to, size);
  // Both forms equal stop - max(from, 0). The second makes the length of x[-k:] simplify to min(k, size).
  const Dim span = from.is_constant() ? stop - max(from, 0) : min(stop - from, stop);
  return {max(from, 0), ceil_div(max(span, 0), step), step};
}

struct Slice {
  std::vector<Selection> selections;  // one for each axis

  static Slice read(const Operands& op) {
    const Shape& shape = op.shape(0);
    std::vector<Selection> selections;
    for (const Dim& size : shape) selections.push_back({0, size});
    try {
      apply_bounds(op, selections);
    } catch (const NotKnown&) {
      for (Selection& selection : selections) selection = {Dim::unknown(), Dim::unknown()};
    }
    return {selections};
  }

  static void apply_bounds(const Operands& op, std::vector<Selection>& selections) {
    const std::vector<Dim> starts = op.dims("starts");
    const std::vector<Dim> ends = op.dims("ends");
    const size_t count = starts.size();
    const std::vector<Dim> steps = op.has("steps") ? op.dims("steps") : std::vector<Dim>(count, 1);
    const Ints axes =
        normalize_axes(op.has("axes") ? op.integers("axes") : iota(std::ssize(starts)), op.rank(0));
    require(ends.size() == count && axes.size() == count && steps.size() == count,
            "there are {} starts, {} ends, {} axes and {} steps, but they must be equally many", count,
            ends.size(), axes.size(), steps.size());
    for (size_t i = 0; i < count; ++i) {
      selections[axes[i]] = select(op.shape(0)[axes[i]], starts[i], ends[i], steps[i]);
    }
  }

  void infer(Infer& c) const {
    Shape shape;
    for (const Selection& selection : selections) shape.push_back(selection.count);
    c.set_shape(0, std::move(shape));
  }

  void eval(Eval& c) const {
    const Tensor& input = c.input(0);
    const Ints shape = c.output_shape(0);
    if (element_count(shape) == 0) return c.set(0, Tensor::zeros(input.dtype(), shape));
    Ints strides = row_major_strides(input.shape());
    int64_t offset = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      offset += selections[axis].first.constant().value() * strides[axis];
      // With one element the step is unused, and could overflow the stride.
      if (shape[axis] > 1) strides[axis] *= selections[axis].step;
    }
    c.set(0, strided_copy(input, shape, strides, offset));
  }
};

struct Gather {
  int64_t axis;

  static Gather read(const Operands& op) { return {normalize_axis(op.integer("axis"), op.rank(0))}; }

  void infer(Infer& c) const {
    const Shape& data = c.shape(0);
    c.set_shape(
        0, concatenate(concatenate(part_of(data, 0, axis), c.shape(1)), part_of(data, axis + 1, c.rank(0))));
  }

  void eval(Eval& c) const {
    const int64_t size = c.input(0).dim(axis);
    Ints indices = c.input(1).ints();
    for (int64_t& index : indices) {
      require(index >= -size && index < size, "index {} is outside [{}, {}]", index, -size, size - 1);
      if (index < 0) index += size;
    }
    c.set(0, take_along(c.input(0), axis, indices).reshaped(c.output_shape(0)));
  }
};

AxisMap slice_axes(const AxisQuery& query) {
  if (query.position != 0) return {};
  const std::optional<int64_t> entry = entry_of_axis(query);
  const std::optional<Dim> end = size_entry(query, "ends", entry);
  if (!end) return same_axis(query);
  const bool reaches_end = end->constant().value_or(0) >= INT32_MAX || is_whole_axis(query, *end);
  if (size_entry(query, "starts", entry) != Dim(0) || size_entry(query, "steps", entry).value_or(1) != 1 ||
      !reaches_end)
    throw AxisMixed{Mixing::kTakesPart};
  return same_axis(query);
}

AxisMap gather_axes(const AxisQuery& query) {
  constexpr size_t kIndexInput = 1;
  const int64_t picked = stated_axis(query.op, query.op.integer("axis"));
  if (query.position == kIndexInput) return {{{kIndexInput, {query.axis}}}, {picked + query.axis}};
  if (query.axis == picked) combines_elements();
  return moved_axis(query, query.axis < picked ? query.axis : query.axis + query.op.rank(kIndexInput) - 1);
}

constexpr Operator kSliceOperators[] = {
    define<Slice::read>("Slice", kRearrangingOp, slice_axes),
    define<Slice::read>("DynamicSlice", kRearrangingOp, slice_axes),
    define<Gather::read>("Gather", kGatherOp, OpClass::kAlongAxis, gather_axes),
};

}  // namespace

Operators slice_operators() { return kSliceOperators; }

}  // namespace nnferry
