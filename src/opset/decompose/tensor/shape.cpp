// Operators that make, reshape, repeat and split tensors.

#include <algorithm>

#include "opset/rules.h"
#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

// Constant becomes an initializer, which may have any element type at any opset.
Values initializer(Rewrite& r) {
  require(r.node().attributes().size() == 1, "exactly one attribute must give the value");
  return {r.constant(r.tensor(r.node().attributes().front().name).value())};
}

Values constant_of_shape(Rewrite& r) {
  const Tensor value = r.tensor("value").value_or(Tensor::scalar(0.0F));
  return {r.term(r.constant(value.reshaped({}))).apply("Expand", {r.input(0)})};
}

Values eye_like(Rewrite& r) {
  const Term x = r.input(0);
  const Term diagonals = positions_along(x, 1) - positions_along(x, 0);
  const DType type = r.has("dtype") ? dtype_from_code(r.integer("dtype")) : x.dtype();
  return {equals(diagonals, index_constant(r, r.integer("k"))).cast(type)};
}

// 0, 1, ... up to a run-time count. Before opset 9 there is no NonZero, so this takes a Loop.
Term iteration_numbers(Rewrite& r, Term count) {
  const auto body = r.subgraph("count", [](Builder& b) {
    Value* iteration = b.input("iteration", Fact::tensor(DType::kInt64, Shape{}));
    Value* goes_on = b.input("goes_on", Fact::tensor(DType::kBool, Shape{}));
    return Values{goes_on, iteration};
  });
  return r.term(r.op("Loop", {count, r.scalar(1, DType::kBool)}, {{"body", body}}));
}

Term zero_to_count(Rewrite& r, Term count) {
  const std::optional<Tensor>& known = count.fact().constant;
  if (known && known->item<int64_t>() <= kMaxListedPositions) return positions(count);
  if (!r.target().has("NonZero")) return iteration_numbers(r, count);
  return count.like(1)
      .cast(DType::kBool)
      .apply("Expand", {count.unsqueeze({0})})
      .apply("NonZero")
      .squeeze({0});
}

bool is_constant(Term x, double number) {
  return x.fact().constant && x.fact().constant->item<double>() == number;
}

Values range(Rewrite& r) {
  const DType type = r.input(0).dtype();
  const DType wide = is_float(type) ? DType::kDouble : DType::kInt64;
  const auto scalar = [&](size_t position) {
    return r.input(position).squeeze(iota(r.input(position).rank())).cast(wide);
  };
  const Term start = scalar(0), limit = scalar(1), delta = scalar(2);
  const Term zero = index_constant(r, 0);
  if (!is_float(type) && is_constant(start, 0) && is_constant(delta, 1))
    return {zero_to_count(r, at_least(limit, zero)).cast(type)};
  const Term count = is_float(type)
                         ? at_least(((limit - start) / delta).apply("Ceil").cast(DType::kInt64), zero)
                         : steps_between(start, limit, delta);
  return {(start + zero_to_count(r, count).cast(wide) * delta).cast(type)};
}

Values size(Rewrite& r) { return {length_of(r.input(0).reshape({-1}), 0)}; }

Values flatten(Rewrite& r) {
  const Term x = r.input(0);
  const int64_t cut = r.integer("axis") + (r.integer("axis") < 0 ? x.rank() : 0);
  if (const std::optional<int64_t> row = product(part_of(x.shape(), cut, x.rank())).constant(); row > 0)
    return {x.reshape({-1, *row})};
  Term rows = r.term(r.ints({1})), columns = rows;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    Term& side = axis < cut ? rows : columns;
    side = side * x.size(axis);
  }
  return {reshape_exactly(x, {rows, columns})};
}

Values squeeze(Rewrite& r) {
  const Term x = r.input(0);
  const Ints axes = normalize_axes(r.integers("axes"), x.rank());
  std::vector<Size> kept;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const bool goes = r.has("axes") ? std::ranges::count(axes, axis) > 0 : x.fixed_size(axis) == 1;
    if (!goes) kept.emplace_back(x.size(axis));
  }
  return {reshape_exactly(x, kept)};
}

Values unsqueeze(Rewrite& r) {
  const Term x = r.input(0);
  const int64_t rank = x.rank() + std::ssize(r.integers("axes"));
  const Ints axes = normalize_axes(r.integers("axes"), rank);
  std::vector<Size> sizes;
  for (int64_t axis = 0, next = 0; axis < rank; ++axis)
    sizes.push_back(std::ranges::count(axes, axis) > 0 ? Size(1) : x.size(next++));
  return {reshape_exactly(x, sizes)};
}

Values expand(Rewrite& r) {
  const int64_t stated = r.input(1).fixed_size(0);
  const int64_t rank = std::max(stated, r.input(0).rank());
  const Term x = r.input(0).unsqueeze(iota(rank - r.input(0).rank()));
  std::vector<Size> repeats(rank, 1);
  for (int64_t i = 0; i < stated; ++i) {
    const int64_t axis = rank - stated + i;
    const Term wanted = r.input(1).slice(0, i, i + 1);
    if (equal(x.dim(axis), 1) == Truth::kNo || wanted.fact().elements() == Shape{x.dim(axis)}) continue;
    if (x.dim(axis) == 1) {
      repeats[axis] = wanted;
    } else if (!is_constant(wanted, 1)) {
      repeats[axis] = choose(equals(x.size(axis), 1).cast(DType::kInt64), wanted, wanted.like(1));
    }
  }
  const Term counts = size_list(r, repeats);
  return {counts.fact().elements() == Shape(rank, 1) ? x : x.apply("Tile", {counts})};
}

Values tile(Rewrite& r) {
  Term x = r.input(0);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Term repeats = element_of(r.input(1), axis), length = length_of(x, axis);
    if (!is_constant(repeats, 1)) x = take(x, axis, wrapped(positions(length * repeats), length));
  }
  return {x};
}

Values split_by_slices(Rewrite& r) {
  const Term x = r.input(0);
  const int64_t axis = normalize_axis(r.integer("axis"), x.rank());
  const int64_t count = std::ssize(r.node().outputs());
  Values parts;
  Term start = r.term(r.ints({0}));
  for (int64_t i = 0; i < count; ++i) {
    const Term length = r.has("split") ? r.input(1).slice(0, i, i + 1) : (x.size(axis) + (count - 1)) / count;
    const Term end = start + length;
    parts.push_back(x.slice(axis, start, i + 1 < count ? Size(end) : Size(INT64_MAX)));
    start = end;
  }
  return parts;
}

// The node is dropped unless it produces a graph output. That needs a node to carry its name, so it becomes a
// Cast to the same type.
Values identity(Rewrite& r) {
  const Term x = r.input(0);
  if (!r.node().output()->is_output()) return {x};
  return {x.apply("Cast", {}, {{"to", static_cast<int64_t>(x.dtype())}})};
}

constexpr Decomposition kShapeDecompositions[] = {
    {"Constant", initializer},
    {"ConstantOfShape", constant_of_shape},
    {"Expand", expand},
    {"EyeLike", eye_like},
    {"Flatten", flatten},
    {"Identity", identity},
    {"Range", range},
    {"Size", size},
    {"Split", split_by_slices},
    {"Squeeze", squeeze},
    {"Tile", tile},
    {"Unsqueeze", unsqueeze},
};

}  // namespace

Decompositions shape_decompositions() { return kShapeDecompositions; }

}  // namespace nnferry::opset
