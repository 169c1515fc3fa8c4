// Operators that give the same elements, in the same order, another shape.
#include <algorithm>

#include "ops/core/operator.h"
#include "ops/core/symbolic_elements.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

bool is_multiple(const Dim& size, const Dim& of) { return floor_mod(size, of) == 0; }

// Whether `size` is zero whenever `other` is.
bool vanishes_with(const Dim& size, const Dim& other) {
  if (is_multiple(size, other)) return true;
  return !size.is_constant() && is_multiple(other, size) && floor_div(other, size).is_constant();
}

// Whether one dimension being zero can make both so.
bool may_vanish_together(const Dim& a, const Dim& b) {
  const auto is_factor = [&](const std::string& name) {
    return is_multiple(a, Dim::symbol(name)) && is_multiple(b, Dim::symbol(name));
  };
  return is_multiple(a, b) || std::ranges::any_of(b.symbols(), is_factor);
}

// A 0 or -1 in the target shape has a special meaning, and an entry that is read from run-time data could be
// either. One that is computed from sizes can only be 0, and then stands for the input's own.
Dim stated_size(const Shape& targets, const std::optional<Shape>& input, int64_t axis, bool zero_copies) {
  const Dim& target = targets[axis];
  if (!comes_from_sizes(target) || less(0, target) == Truth::kNo) return Dim::unknown();
  if (!zero_copies || less(0, target) == Truth::kYes) return target;
  if (!input) return Dim::unknown();
  if (axis >= std::ssize(*input) || vanishes_with((*input)[axis], target)) return target;
  Shape others = targets;
  others[axis] = 1;
  for (size_t i = 0; i < std::min(others.size(), input->size()); ++i) {
    if (others[i] == 0) others[i] = (*input)[i];
  }
  const Dim rest = product(others);
  if (rest.constant() > 0) return floor_div(product(*input), rest);
  // If a 0 comes with an empty input, the run fails unless another size is zero too. Two unrelated ones are
  // assumed not to be, or no transformer's lengths could be followed.
  const auto may_be_open = [](const Dim& size) { return size == -1 || !comes_from_sizes(size); };
  const bool zero_fails = is_multiple(product(*input), target) && std::ranges::none_of(others, may_be_open) &&
                          !may_vanish_together(rest, target);
  return zero_fails ? target : target + (1 - min(target, 1)) * (*input)[axis];
}

// The size that -1 stands for. Axes copied by a 0 are left out of both element counts, so that the result is
// defined even for an empty batch.
Dim remaining_size(const Shape& input, const Shape& output, const Ints& copied_axes) {
  const auto count_without_copied = [&](Shape shape) {
    for (const int64_t axis : copied_axes) shape[axis] = 1;
    return product(shape);
  };
  const Dim others = count_without_copied(output);
  require(others != 0, "-1 is ambiguous beside a size of zero");
  return floor_div(count_without_copied(input), others);
}

Shape reshape(const Operands& op) {
  const std::optional<Shape>& input = op.input(0).shape;
  const Shape target = op.dims("shape");
  const bool zero_copies = !op.flag("allowzero");
  Shape output = target;
  Ints copied_axes;
  std::optional<int64_t> open_axis;
  for (int64_t axis = 0; axis < std::ssize(target); ++axis) {
    if (!target[axis].is_constant()) {
      output[axis] = stated_size(target, input, axis, zero_copies);
    } else if (target[axis] == -1 && !open_axis) {
      open_axis = axis;
      output[axis] = 1;
    } else if (*target[axis].constant() < 0) {
      fail("shape {} may hold -1 once, and nothing else that is negative", to_string(target));
    } else if (target[axis] == 0 && zero_copies) {
      if (input && axis >= op.rank(0))
        fail("the 0 at position {} has no axis of {} to copy", axis, to_string(*input));
      output[axis] = input ? (*input)[axis] : Dim::unknown();
      copied_axes.push_back(axis);
    }
  }
  if (open_axis) output[*open_axis] = input ? remaining_size(*input, output, copied_axes) : Dim::unknown();
  if (input && equal(product(*input), product(output)) == Truth::kNo) {
    fail("cannot reshape {} to {}", to_string(*input), to_string(target));
  }
  return output;
}

Shape flatten(const Operands& op) {
  if (!op.input(0).shape) return unknown_shape(2);
  const int64_t rank = op.rank(0);
  const int64_t axis = op.integer("axis");
  require(axis >= -rank && axis <= rank, "axis {} is outside [{}, {}]", axis, -rank, rank);
  const int64_t cut = axis < 0 ? axis + rank : axis;
  return {product(part_of(op.shape(0), 0, cut)), product(part_of(op.shape(0), cut, rank))};
}

Ints axes_of_size_one(const Shape& shape) {
  Ints axes;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const Truth is_one = equal(shape[axis], 1);
    if (is_one == Truth::kMaybe) throw NotKnown{};
    if (is_one == Truth::kYes) axes.push_back(axis);
  }
  return axes;
}

Shape squeeze(const Operands& op) {
  const Shape& input = op.shape(0);
  if (op.run_time("axes")) return unknown_shape(op.rank(0) - std::ssize(op.dims("axes")));
  const Ints axes =
      op.has("axes") ? normalize_axes(op.integers("axes"), op.rank(0)) : axes_of_size_one(input);
  Shape output;
  for (int64_t axis = 0; axis < op.rank(0); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      output.push_back(input[axis]);
    } else if (equal(input[axis], 1) == Truth::kNo) {
      fail("axis {} of shape {} is not of size 1", axis, to_string(input));
    }
  }
  return output;
}

Shape unsqueeze(const Operands& op) {
  const int64_t rank = op.rank(0) + std::ssize(op.dims("axes"));
  require(rank <= kMaxRank, "rank {} is above the limit of {}", rank, kMaxRank);
  if (op.run_time("axes")) return unknown_shape(rank);
  Ints axes = normalize_axes(op.integers("axes"), rank);
  std::ranges::sort(axes);
  Shape output = op.shape(0);
  for (const int64_t axis : axes) output.insert(output.begin() + axis, 1);
  return output;
}

struct Reshaping {
  Shape shape;

  template <Shape (*kOutputShape)(const Operands&)>
  static Reshaping read(const Operands& op) {
    return {kOutputShape(op)};
  }

  void infer(Infer& c) const { c.set_shape(0, shape); }
  static void eval(Eval& c) { c.set(0, c.input(0).reshaped(c.output_shape(0))); }
};

AxisMap squeeze_axes(const AxisQuery& query) {
  if (query.position != 0) return {};
  const Ints axes = query.op.integers("axes");
  const auto is_before = [&](int64_t axis) { return stated_axis(query.op, axis) < query.axis; };
  const auto is_queried = [&](int64_t axis) { return stated_axis(query.op, axis) == query.axis; };
  if (axes.empty() || std::ranges::any_of(axes, is_queried)) throw NotKnown{};  // the axis may vanish
  return moved_axis(query, query.axis - std::ranges::count_if(axes, is_before));
}

AxisMap unsqueeze_axes(const AxisQuery& query) {
  if (query.position != 0) return {};
  Ints axes = query.op.integers("axes");
  for (int64_t& axis : axes)
    axis = axis >= 0 ? axis : normalize_axis(axis, query.op.rank(0) + std::ssize(axes));
  std::ranges::sort(axes);
  int64_t moved = query.axis;
  for (const int64_t axis : axes) moved += axis <= moved ? 1 : 0;
  return moved_axis(query, moved);
}

constexpr Traits kReshapeOp = with_traits(kRearrangingOp, OpClass::kReshape);

constexpr Operator kReshapeOperators[] = {
    define<Reshaping::read<reshape>>("Reshape", kReshapeOp),
    define<Reshaping::read<flatten>>("Flatten", kReshapeOp),
    define<Reshaping::read<squeeze>>("Squeeze", kReshapeOp, squeeze_axes),
    define<Reshaping::read<unsqueeze>>("Unsqueeze", kReshapeOp, unsqueeze_axes),
};

}  // namespace

Operators reshape_operators() { return kReshapeOperators; }

}  // namespace nnferry
