#include "opset/shared/indices.h"

#include <algorithm>

#include "analysis/signs.h"

namespace nnferry::opset {
namespace {

// Whether both are scalars and `low` is known to be at most `high`.
bool is_ordered(Term low, Term high) {
  const std::optional<Shape> a = low.fact().elements(), b = high.fact().elements();
  return a && b && low.rank() == 0 && high.rank() == 0 && less_equal(a->front(), b->front()) == Truth::kYes;
}

}  // namespace

Term one_if_less(Term a, Term b) {
  return (a.cast(DType::kDouble) < b.cast(DType::kDouble)).cast(DType::kInt64);
}

Term one_if_negative(Term x) { return (x.cast(DType::kFloat) < 0).cast(DType::kInt64); }

Term choose(Term one_or_zero, Term if_one, Term if_zero) {
  return one_or_zero * if_one + (1 - one_or_zero) * if_zero;
}

Term at_least(Term x, Term limit) {
  if (is_ordered(limit, x)) return x;
  return is_ordered(x, limit) ? limit : choose(one_if_less(x, limit), limit, x);
}

Term at_most(Term x, Term limit) {
  if (is_ordered(x, limit)) return x;
  return is_ordered(limit, x) ? limit : choose(one_if_less(limit, x), limit, x);
}

Term wrapped(Term x, Term period) {
  const Term divisor = at_least(period, period.like(1));
  const Term remainder = x - x / divisor * divisor;
  return is_never_negative(x) ? remainder : from_front(remainder, divisor);
}

Term from_front(Term indices, Term size) {
  if (is_never_negative(indices)) return indices;
  const std::optional<Tensor> known = indices.fact().constant;
  if (known && size.fact().constant && size.rank() == 0) {
    const int64_t length = size.fact().constant->item<int64_t>();
    Ints shifted = known->ints();
    for (int64_t& index : shifted) index += index < 0 ? length : 0;
    return {indices.builder(), indices.builder().constant(Tensor::of(known->shape(), shifted))};
  }
  return indices.cast(DType::kInt64) + one_if_negative(indices) * size;
}

Term index_constant(Builder& builder, int64_t value) { return {builder, builder.integer(value)}; }

Term length_of(Term x, int64_t axis) {
  if (x.fact().shape) return element_of(x.sizes(), normalize_axis(axis, x.rank()));
  return only_element(x.sizes().slice(0, axis, axis == -1 ? INT64_MAX : axis + 1));
}

Term element_of(Term vector, int64_t position) {
  return take(vector, 0, index_constant(vector.builder(), position)).cast(DType::kInt64);
}

Term only_element(Term x) { return x.squeeze(iota(x.rank())).cast(DType::kInt64); }

Term positions(Term count) {
  const std::optional<Tensor>& known = count.fact().constant;
  if (known && known->item<int64_t>() <= kMaxListedPositions)
    return {count.builder(), count.builder().ints(iota(std::max<int64_t>(known->item<int64_t>(), 0)))};
  return count.like(0).apply("Range", {only_element(count), count.like(1)});
}

Term steps_between(Term start, Term end, Term step) {
  const Term direction = 1 - 2 * one_if_negative(step);
  // Unlike rounding up by adding the step, this cannot overflow.
  const Term distance = (end - start) * direction;
  return one_if_less(distance.like(0), distance) * ((distance - 1) / (step * direction) + 1);
}

Term positions_along(Term x, int64_t axis) {
  const int64_t later_axes = x.rank() - 1 - normalize_axis(axis, x.rank());
  return positions(x.size(axis)).unsqueeze(iota(later_axes, 1));
}

Term take(Term x, int64_t axis, Term indices) {
  // Gather-1 has no negative indices, so creating it at the oldest opset avoids the step that adds nodes to
  // normalize them. Only bfloat16 needs a newer version.
  const int opset = x.fact().dtype == DType::kBfloat16 ? newest_opset() : kOldestTarget;
  Builder& b = x.builder();
  Value* taken = b.op_at(opset, "Gather", {x, indices}, {{"axis", axis}});
  return {b, taken->fact.constant ? b.constant(*taken->fact.constant) : taken};
}

Term transpose_channels(Term image, int64_t rows, int64_t columns) {
  return take(image, 1, positions(image.size(1)).reshape({rows, columns}).transpose({1, 0}).reshape({-1}));
}

Term merge_leading_axes(Term x, int64_t count) {
  if (count == 0) return x.unsqueeze({0});
  if (count == 1) return x;
  if (less(0, product(part_of(x.shape(), count, x.rank()))) == Truth::kYes)
    return x.reshape({-1, x.sizes(count, x.rank())});
  Term merged = x.size(0);
  for (int64_t axis = 1; axis < count; ++axis) merged = merged * x.size(axis);
  return reshape_exactly(x, {merged, x.sizes(count, x.rank())});
}

Term reshape_exactly(Term x, const std::vector<Size>& sizes) {
  const Term target = size_list(x.builder(), sizes);
  if (x.fact().shape && target.fact().elements() == x.fact().shape) return x;
  return x.apply("Reshape", {target}, {{"allowzero", 1}});
}

}  // namespace nnferry::opset
