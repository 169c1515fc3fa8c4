// Operators that reorder or repeat the elements of one tensor.
#include <algorithm>

#include "ops/core/operator.h"
#include "ops/core/symbolic_elements.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

struct Transpose {
  Ints permutation;

  static Transpose read(const Operands& op) {
    if (op.has("perm")) return {op.integers("perm")};
    Ints reversed = iota(op.rank(0));
    std::ranges::reverse(reversed);
    return {reversed};
  }

  void infer(Infer& c) const {
    const Shape input = c.input(0).shape ? c.shape(0) : unknown_shape(std::ssize(permutation));
    if (!std::ranges::is_permutation(permutation, iota(std::ssize(input)))) {
      fail("'perm' is {}, which is no order of {} axes", to_string(permutation), input.size());
    }
    Shape output;
    for (const int64_t axis : permutation) output.push_back(input[axis]);
    c.set_shape(0, std::move(output));
  }

  void eval(Eval& c) const { c.set(0, transpose(c.input(0), permutation)); }
};

struct Expand {
  Shape target;

  static Expand read(const Operands& op) {
    Shape target = op.dims("shape");
    std::ranges::transform(target, target.begin(), as_size);
    return {target};
  }

  void infer(Infer& c) const { c.set_shape(0, broadcast(c.shape(0), target)); }
  static void eval(Eval& c) { c.set(0, broadcast_to(c.input(0), c.output_shape(0))); }
};

struct Tile {
  std::vector<Dim> repeats;

  static Tile read(const Operands& op) {
    if (op.version() >= 6) {
      const bool length_is_known = op.input(1).sizes().has_value();
      return {length_is_known ? op.dims("repeats") : unknown_shape(op.rank(0))};
    }
    if (op.run_time("axis")) return {unknown_shape(op.rank(0))};
    std::vector<Dim> repeats(op.rank(0), 1);
    repeats[normalize_axis(op.integer("axis"), op.rank(0))] = op.dim("tiles");
    return {repeats};
  }

  void infer(Infer& c) const {
    Shape shape = c.input(0).shape ? c.shape(0) : unknown_shape(std::ssize(repeats));
    require(repeats.size() == shape.size(), "there are {} repeats for {} axes", repeats.size(), shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (less(repeats[axis], 0) == Truth::kYes) fail("repeats {} must not be negative", to_string(repeats));
      shape[axis] *= as_size(repeats[axis]);
    }
    c.set_shape(0, std::move(shape));
  }

  // Inserts an axis of size 1 before each axis, and broadcasts it to the number of repeats.
  void eval(Eval& c) const {
    Ints single;
    Ints repeated;
    for (size_t axis = 0; axis < repeats.size(); ++axis) {
      const int64_t size = c.input(0).shape()[axis];
      single.insert(single.end(), {1, size});
      repeated.insert(repeated.end(), {repeats[axis].constant().value(), size});
    }
    c.set(0, broadcast_to(c.input(0).reshaped(single), repeated).reshaped(c.output_shape(0)));
  }
};

// What DepthToSpace and SpaceToDepth share.
struct Blocks {
  // Whether the depth is the last (DCR) or first (CRD) index within the channel axis.
  enum class Mode { kDepthLast, kDepthFirst };

  int64_t side;
  Mode mode;

  explicit Blocks(const Operands& op)
      : side(op.integer("blocksize")), mode(op.choice<Mode>("mode", {"DCR", "CRD"})) {
    require(side > 0, "'blocksize' is {}, but must be positive", side);
  }

  int64_t area() const { return checked_multiply(side, side); }

  static Dim divide(const Dim& size, int64_t divisor) {
    if (equal(floor_mod(size, divisor), 0) == Truth::kNo) {
      fail("size {} is not a multiple of {}", to_string(Shape{size}), divisor);
    }
    return floor_div(size, divisor);
  }
};

struct DepthToSpace : Blocks {
  static DepthToSpace read(const Operands& op) { return {Blocks(op)}; }

  void infer(Infer& c) const {
    const Shape x = c.shape_or_unknown(0, 4);
    c.set_shape(0, {x[0], divide(x[1], area()), x[2] * side, x[3] * side});
  }

  void eval(Eval& c) const {
    const Tensor& input = c.input(0);
    const Ints& x = input.shape();
    const int64_t depth = x[1] / area();
    const Tensor moved =
        mode == Mode::kDepthLast
            ? transpose(input.reshaped({x[0], side, side, depth, x[2], x[3]}), {0, 3, 4, 1, 5, 2})
            : transpose(input.reshaped({x[0], depth, side, side, x[2], x[3]}), {0, 1, 4, 2, 5, 3});
    c.set(0, moved.reshaped(c.output_shape(0)));
  }
};

struct SpaceToDepth : Blocks {
  static SpaceToDepth read(const Operands& op) { return {Blocks(op)}; }

  void infer(Infer& c) const {
    const Shape x = c.shape_or_unknown(0, 4);
    c.set_shape(0, {x[0], x[1] * area(), divide(x[2], side), divide(x[3], side)});
  }

  void eval(Eval& c) const {
    const Ints& x = c.input(0).shape();
    const Tensor blocks = c.input(0).reshaped({x[0], x[1], x[2] / side, side, x[3] / side, side});
    const Ints order = mode == Mode::kDepthLast ? Ints{0, 3, 5, 1, 2, 4} : Ints{0, 1, 3, 5, 2, 4};
    c.set(0, transpose(blocks, order).reshaped(c.output_shape(0)));
  }
};

AxisMap transpose_axes(const AxisQuery& query) {
  if (query.position != 0) return {};
  const Ints order = Transpose::read(query.op).permutation;
  return moved_axis(query, std::ranges::find(order, query.axis) - order.begin());
}

AxisMap expand_axes(const AxisQuery& query) {
  if (query.position != 0) return {};
  const int64_t length = std::ssize(query.op.dims("shape"));
  const std::optional<Dim> size = size_entry(query, "shape", length + query.from_end());
  if (size && *size != 1 && !is_whole_axis(query, *size)) throw AxisMixed{Mixing::kRepeats};
  return moved_axis(query, query.from_end());
}

AxisMap tile_axes(const AxisQuery& query) {
  if (query.position != 0) return {};
  if (query.op.version() < 6 || size_entry(query, "repeats", query.axis) != Dim(1))
    throw AxisMixed{Mixing::kRepeats};
  return same_axis(query);
}

constexpr Operator kRearrangeOperators[] = {
    define<Transpose::read>("Transpose", kRearrangingOp, transpose_axes),
    define<Expand::read>("Expand", kRearrangingOp, expand_axes),
    define<Tile::read>("Tile", kRearrangingOp, tile_axes),
    define<DepthToSpace::read>("DepthToSpace", kRearrangingOp, batch_first<0>),
    define<SpaceToDepth::read>("SpaceToDepth", kRearrangingOp, batch_first<0>),
};

}  // namespace

Operators rearrange_operators() { return kRearrangeOperators; }

}  // namespace nnferry
