// Operators that pick each output element by a rule on its position: Trilu, OneHot, Compress, ReverseSequence
// and CenterCropPad.
#include <algorithm>
#include <array>

#include "base/budget.h"
#include "ops/core/operator.h"
#include "ops/core/rows.h"
#include "ops/core/symbolic_elements.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

struct Trilu {
  bool upper;

  static Trilu read(const Operands& op) { return {op.flag("upper")}; }

  void infer(Infer& c) const {
    require(c.rank(0) >= 2, "the input must have at least 2 axes, but has {}", c.rank(0));
    c.set_shape(0, c.shape(0));
  }

  void eval(Eval& c) const {
    const Tensor& x = c.input(0);
    const int64_t boundary = c.has_input(1) ? c.input(1).item<int64_t>() : 0;
    const int64_t rows = x.dim(-2);
    const int64_t columns = x.dim(-1);
    Ints positions = iota(x.size());
    for (int64_t& position : positions) {
      const int64_t diagonal = position % columns - position / columns % rows;
      if (upper ? diagonal < boundary : diagonal > boundary) position = x.size();
    }
    const std::array then_zero = {x.reshaped({x.size()}), Tensor::zeros(x.dtype(), {1})};
    c.set(0, take(concatenate(then_zero, 0), x.shape(), positions));
  }
};

struct OneHot {
  int64_t axis;
  bool counts_from_end;  // before version 11, a negative index selects nothing

  static OneHot read(const Operands& op) {
    return {normalize_axis(op.integer("axis"), op.rank(0) + 1), op.version() >= 11};
  }

  void infer(Infer& c) const {
    Shape shape = c.shape(0);
    shape.insert(shape.begin() + axis, as_size(c.dim("depth")));
    c.set_shape(0, std::move(shape));
    unify(product(c.shape(2)), 2, "the size of 'values' and that of [off, on]");
  }

  void eval(Eval& c) const {
    const Ints shape = c.output_shape(0);
    const Rows rows(shape, axis);
    const Ints indices = c.input(0).ints();
    Ints is_on(affordable<int64_t>(element_count(shape)));
    for (int64_t row = 0; row < rows.count(); ++row) {
      const int64_t index = indices[row] + (indices[row] < 0 && counts_from_end ? rows.length : 0);
      if (index >= 0 && index < rows.length) is_on[rows.position(row, index)] = 1;
    }
    c.set(0, take(c.input(2), shape, is_on));
  }
};

Ints true_positions(const Tensor& condition) {
  const Ints flags = condition.ints();
  Ints positions;
  for (int64_t i = 0; i < std::ssize(flags); ++i) {
    if (flags[i] != 0) positions.push_back(i);
  }
  return positions;
}

struct Compress {
  std::optional<int64_t> axis;  // absent: the input is flattened

  static Compress read(const Operands& op) {
    if (!op.has("axis")) return {};
    return {normalize_axis(op.integer("axis"), op.rank(0))};
  }

  void infer(Infer& c) const {
    const std::optional<Tensor>& condition = c.input(1).constant;
    Shape shape = axis ? c.shape(0) : Shape(1);
    shape[axis.value_or(0)] = condition ? Dim(std::ssize(true_positions(*condition))) : Dim::unknown();
    c.set_shape(0, std::move(shape));
    c.shape(1, 1);
  }

  void eval(Eval& c) const {
    const Tensor x = axis ? c.input(0) : c.input(0).reshaped({c.input(0).size()});
    const int64_t size = x.dim(axis.value_or(0));
    const Ints kept = true_positions(c.input(1));
    if (!kept.empty() && kept.back() >= size)
      fail("the condition selects index {}, but there are only {} to select from", kept.back(), size);
    c.set(0, take_along(x, axis.value_or(0), kept));
  }
};

struct ReverseSequence {
  int64_t batch_axis;
  int64_t time_axis;

  static ReverseSequence read(const Operands& op) {
    return {op.integer("batch_axis"), op.integer("time_axis")};
  }

  void infer(Infer& c) const {
    require(std::min(batch_axis, time_axis) == 0 && std::max(batch_axis, time_axis) == 1,
            "'batch_axis' is {} and 'time_axis' is {}, but one must be 0 and the other 1", batch_axis,
            time_axis);
    require(c.rank(0) >= 2, "the input must have at least 2 axes, but has {}", c.rank(0));
    c.set_shape(0, c.shape(0));
    unify(c.shape(1, 1)[0], c.shape(0)[batch_axis], "the number of lengths and the batch size");
  }

  void eval(Eval& c) const {
    const Tensor& x = c.input(0);
    const Ints lengths = c.input(1).ints();
    for (const int64_t length : lengths) {
      require(length >= 0 && length <= x.dim(time_axis), "sequence length {} is outside [0, {}]", length,
              x.dim(time_axis));
    }
    if (x.size() == 0) return c.set(0, x);
    const int64_t columns = x.dim(1);
    Ints positions = iota(x.dim(0) * columns);
    for (int64_t& position : positions) {
      std::array index = {position / columns, position % columns};
      const int64_t length = lengths[index[batch_axis]];
      if (index[time_axis] < length) index[time_axis] = length - 1 - index[time_axis];
      position = index[0] * columns + index[1];
    }
    c.set(0, take(x, x.shape(), positions, element_count(x.shape(), 2, x.rank())));
  }
};

// Crops or zero-pads `axis` to `size`. If the difference is odd, the extra element is removed or added at the
// end.
Tensor cropped_or_padded(const Tensor& x, int64_t axis, int64_t size) {
  const int64_t lack = size - x.dim(axis);
  if (lack <= 0) return narrow(x, axis, -lack / 2, size);
  const auto zeros = [&](int64_t count) {
    Ints shape = x.shape();
    shape[axis] = count;
    return Tensor::zeros(x.dtype(), shape);
  };
  return concatenate(std::array{zeros(lack / 2), x, zeros(lack - lack / 2)}, axis);
}

struct CenterCropPad {
  Ints axes;

  static CenterCropPad read(const Operands& op) {
    return {op.has("axes") ? normalize_axes(op.integers("axes"), op.rank(0)) : iota(op.rank(0))};
  }

  void infer(Infer& c) const {
    Shape shape = c.shape(0);
    for (const int64_t axis : axes) shape[axis] = Dim::unknown();
    c.set_shape(0, shape);
    const std::vector<Dim> sizes = c.dims("shape");
    require(sizes.size() == axes.size(), "'shape' has {} sizes for {} axes", sizes.size(), axes.size());
    for (size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = as_size(sizes[i]);
    c.set_shape(0, std::move(shape));
  }

  void eval(Eval& c) const {
    const Ints shape = c.output_shape(0);
    Tensor x = c.input(0);
    for (const int64_t axis : axes) x = cropped_or_padded(x, axis, shape[axis]);
    c.set(0, x);
  }
};

AxisMap one_hot_axes(const AxisQuery& query) {
  const int64_t added = normalize_axis(query.op.integer("axis"), query.op.rank(0) + 1);
  return moved_axis(query, added <= query.axis ? query.axis + 1 : query.axis);
}

AxisMap reverse_sequence_axes(const AxisQuery& query) {
  const int64_t batch_axis = query.op.integer("batch_axis");
  if (query.position == 1 || query.axis == batch_axis) return {{{0, {batch_axis}}, {1, {0}}}, {batch_axis}};
  if (query.axis == query.op.integer("time_axis")) combines_elements();
  return same_axis(query);
}

AxisMap compress_axes(const AxisQuery& query) {
  return query.op.has("axis") ? mixes_stated_axis(query) : mixes_all_axes(query);
}

AxisMap center_crop_pad_axes(const AxisQuery& query) {
  if (query.position != 0) return {};
  return same_axis_unless(entry_of_axis(query).has_value(), query);
}

constexpr Operator kSelectionOperators[] = {
    define<Trilu::read>("Trilu", kMovesFirstInput, mixes_last_two_axes),
    define<OneHot::read>("OneHot", {.moved_inputs = 0b100}, one_hot_axes),
    define<Compress::read>("Compress", kMovesFirstInput, compress_axes),
    define<ReverseSequence::read>("ReverseSequence", kMovesFirstInput, reverse_sequence_axes),
    define<CenterCropPad::read>("CenterCropPad", kMovesFirstInput, center_crop_pad_axes),
};

}  // namespace

Operators selection_operators() { return kSelectionOperators; }

}  // namespace nnferry
