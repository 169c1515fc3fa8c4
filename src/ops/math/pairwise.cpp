#include "ops/math/pairwise.h"

#include <numeric>

#include "ops/core/symbolic_elements.h"
#include "ops/core/unidirectional_broadcast.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

void check_broadcasts_onto(const Shape& from, const Shape& to) {
  if (!may_broadcast_to(from, to)) {
    fail("shape {} does not broadcast to {}", to_string(from), to_string(to));
  }
}

}  // namespace

Broadcasting Broadcasting::of_binary(const Operands& op) {
  if (op.version() >= 7) return {};
  if (!op.flag("broadcast")) return {Rule::kNone};
  if (!op.has("axis") || product(op.shape(1)) == 1) return {Rule::kOntoFirst};
  const int64_t axis = normalize_axis(op.integer("axis"), op.rank(0));
  const int64_t trailing_axes = op.rank(0) - axis - op.rank(1);
  if (trailing_axes < 0) {
    fail("shape {} does not fit into {} from axis {} on", to_string(op.shape(1)), to_string(op.shape(0)),
         axis);
  }
  return {Rule::kOntoFirst, trailing_axes};
}

Broadcasting Broadcasting::of_variadic(const Operands& op) {
  return {op.version() < 8 ? Rule::kNone : Rule::kMutual};
}

void Broadcasting::infer(Infer& c) const {
  Shape shape = c.shape(0);
  for (size_t position = 1; position < c.input_count(); ++position) {
    if (rule == Rule::kMutual) {
      shape = broadcast(shape, c.shape(position));
    } else if (!c.input(position).shape) {
      continue;
    } else if (rule == Rule::kNone) {
      shape = unify(shape, c.shape(position), "there is no broadcasting here, and the shapes");
    } else {
      check_broadcasts_onto(concatenate(c.shape(position), Shape(trailing_axes, 1)), shape);
    }
  }
  c.set_shape(0, std::move(shape));
}

Tensor Broadcasting::expanded(const Eval& c, size_t position) const {
  Ints sizes = c.input(position).shape();
  if (position > 0) sizes.insert(sizes.end(), trailing_axes, 1);
  return broadcast_to(c.input(position).reshaped(std::move(sizes)), c.output_shape(0));
}

void Pairwise::infer(Infer& c) const {
  broadcasting.infer(c);
  if (formula.symbolic == nullptr || broadcasting.trailing_axes > 0) return;
  track_elementwise(c, c.input_count(), [&](std::span<const Dim> values) {
    return std::accumulate(values.begin() + 1, values.end(), values.front(), formula.symbolic);
  });
}

Tensor Pairwise::wide_result(const Eval& c) const {
  return formula.numeric.with_type(c.input(0).dtype(), [&]<class T>(T, T (*combine)(T, T)) {
    std::vector<T> result = broadcasting.expanded(c, 0).as<T>().copy();
    for (size_t position = 1; position < c.input_count(); ++position) {
      const Elements<T> next = broadcasting.expanded(c, position).as<T>();
      for (size_t i = 0; i < result.size(); ++i) result[i] = combine(result[i], next[i]);
    }
    return Tensor::of(c.output_shape(0), std::move(result));
  });
}

}  // namespace nnferry
