#include "opset/indices.h"

#include <algorithm>

#include "ops/tracking.h"

namespace nnferry::opset {
namespace {

// Longer lists of positions are left to a node, so that no model makes nnferry allocate at will.
constexpr int64_t kMaxListedPositions = int64_t{1} << 24;

Term choose(Term one_or_zero, Term if_one, Term if_zero) {
  return one_or_zero * if_one + (1 - one_or_zero) * if_zero;
}

}  // namespace

Term one_if_less(Term a, Term b) {
  return (a.cast(DType::kDouble) < b.cast(DType::kDouble)).cast(DType::kInt64);
}

Term one_if_negative(Term x) { return (x.cast(DType::kFloat) < 0).cast(DType::kInt64); }

Term at_least(Term x, Term limit) { return choose(one_if_less(x, limit), limit, x); }

Term at_most(Term x, Term limit) { return choose(one_if_less(limit, x), limit, x); }

bool is_never_negative(const Value* indices) {
  const Fact& fact = indices->fact;
  if (is_unsigned(fact.dtype) || fact.dtype == DType::kBool) return true;
  if (fact.constant) return std::ranges::all_of(fact.constant->as<double>(), [](double i) { return i >= 0; });
  if (fact.symbolic) return std::ranges::all_of(*fact.symbolic, is_shown_non_negative);

  const Node* producer = indices->producer();
  if (producer == nullptr) return false;
  if (producer->is("ArgMax") || producer->is("ArgMin") || producer->is("NonZero")) return true;
  if (producer->is("TopK")) return indices == producer->output(1);
  if (producer->is("Range") && producer->input(0)->fact.elements() && producer->input(2)->fact.elements())
    return is_never_negative(producer->input(0)) && is_never_negative(producer->input(2));
  return false;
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

Term length_of(Term x, int64_t axis) { return x.size(axis).squeeze({0}); }

Term positions(Term count) {
  const std::optional<Tensor>& known = count.fact().constant;
  if (known && known->item<int64_t>() <= kMaxListedPositions)
    return {count.builder(), count.builder().ints(iota(std::max<int64_t>(known->item<int64_t>(), 0)))};
  return count.like(0).apply("Range", {count.squeeze(iota(count.rank())), count.like(1)});
}

Term positions_along(Term x, int64_t axis) {
  const int64_t later_axes = x.rank() - 1 - normalize_axis(axis, x.rank());
  return positions(x.size(axis)).unsqueeze(iota(later_axes, 1));
}

Term take(Term x, int64_t axis, Term indices) {
  // The first version has no negative indices, so no step will provide for them.
  return {x.builder(), x.builder().op_at(kOldestTarget, "Gather", {x, indices}, {{"axis", axis}})};
}

Term reshape_exactly(Term x, const std::vector<Size>& sizes) {
  const Term target = size_list(x.builder(), sizes);
  if (x.fact().shape && target.fact().elements() == x.fact().shape) return x;
  return x.apply("Reshape", {target}, {{"allowzero", 1}});
}

}  // namespace nnferry::opset
