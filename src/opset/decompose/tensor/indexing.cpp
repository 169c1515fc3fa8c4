// Operators that select elements by position. Most become one Gather.

#include "opset/rules.h"
#include "opset/shared/flat_indices.h"
#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

Term sliced_positions(Term size, Term start, Term end, Term step) {
  const Term backwards = one_if_negative(step);
  const Term last = size - backwards;
  const Term first = at_most(at_least(from_front(start, size), size.like(0)), last);
  const Term stop = at_most(at_least(from_front(end, size), 0 - backwards), last);
  // So that negating it cannot overflow.
  const Term stride = at_least(step, index_constant(step.builder(), -INT64_MAX));
  return first + positions(steps_between(first, stop, stride)) * stride;
}

Values slice(Rewrite& r) {
  Term x = r.input(0);
  const Ints axes = r.has("axes") ? r.integers("axes") : iota(r.input("starts").fixed_size(0));
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const int64_t axis = normalize_axis(axes[i], x.rank());
    const Term start = element_of(r.input("starts"), i), end = element_of(r.input("ends"), i);
    const Term step = r.has("steps") ? element_of(r.input("steps"), i) : index_constant(r, 1);
    const bool is_plain = start.fact().constant && end.fact().constant && step.fact().elements() == Shape{1};
    if (is_plain && r.target().has("Slice")) {
      x = x.slice(axis, start.unsqueeze({0}), end.unsqueeze({0}));
    } else {
      x = take(x, axis, sliced_positions(length_of(x, axis), start, end, step));
    }
  }
  return {x};
}

Values dynamic_slice(Rewrite& r) {
  return {r.op("Slice", {r.node().inputs().begin(), r.node().inputs().end()})};
}

Values gather_elements(Rewrite& r) {
  const FlatIndices flat = flat_element_indices(r.input(0), r.input(1), r.integer("axis"));
  return {take(merge_leading_axes(r.input(0), flat.axes), 0, flat.rows)};
}

Values gather_slices(Rewrite& r) {
  const FlatIndices flat = flat_slice_indices(r.input(0), r.input(1), r.integer("batch_dims"));
  return {take(merge_leading_axes(r.input(0), flat.axes), 0, flat.rows)};
}

Values one_hot(Rewrite& r) {
  const Term depth = only_element(r.input("depth"));
  const Term indices = from_front(r.input("indices").cast(DType::kInt64), depth);
  const int64_t axis = normalize_axis(r.integer("axis"), indices.rank() + 1);
  const Term classes = positions(depth).unsqueeze(iota(indices.rank() - axis, 1));
  return {take(r.input("values").reshape({2}), 0,
               equals(indices.unsqueeze({axis}), classes).cast(DType::kInt32))};
}

Values compress(Rewrite& r) {
  const Term x = r.has("axis") ? r.input(0) : r.input(0).reshape({-1});
  const int64_t axis = normalize_axis(r.integer("axis", 0), x.rank());
  if (!r.is_known("condition") && r.target().has("NonZero"))
    return {take(x, axis, r.input("condition").apply("NonZero").squeeze({0}))};
  const Ints condition = r.integers("condition");
  Ints kept = iota(std::ssize(condition));
  std::erase_if(kept, [&](int64_t position) { return condition[position] == 0; });
  return {take(x, axis, r.term(r.ints(kept)))};
}

Values triangle(Rewrite& r) {
  const Term x = r.input(0);
  const Term diagonals = positions_along(x, -1) - positions_along(x, -2);
  const Term boundary = r.has("k") ? only_element(r.input("k")) : index_constant(r, 0);
  const Term is_cleared = r.flag("upper") ? diagonals < boundary : diagonals > boundary;
  if (x.dtype() == DType::kBool) return {x.apply("And", {is_cleared.apply("Not")})};
  return {where(is_cleared, r.term(r.constant(Tensor::zeros(x.dtype(), {}))), x)};
}

Values reverse_sequence(Rewrite& r) {
  const Term x = r.input(0);
  const int64_t time_axis = r.integer("time_axis"), batch_axis = r.integer("batch_axis");
  const Term time = positions(x.size(time_axis)).unsqueeze({batch_axis});
  const Term batch = positions(x.size(batch_axis)).unsqueeze({time_axis});
  const Term lengths = r.input(1).unsqueeze({time_axis});
  const Term source = choose(one_if_less(time, lengths), lengths - 1 - time, time);
  const Term rows = time_axis == 0 ? source * length_of(x, 1) + batch : batch * length_of(x, 1) + source;
  return {take(merge_leading_axes(x, 2), 0, rows)};
}

constexpr Decomposition kIndexingDecompositions[] = {
    {"Compress", compress},
    {"DynamicSlice", dynamic_slice},
    {"GatherElements", gather_elements},
    {"GatherND", gather_slices},
    {"OneHot", one_hot},
    {"ReverseSequence", reverse_sequence},
    {"Slice", slice},
    {"Trilu", triangle},
};

}  // namespace

Decompositions indexing_decompositions() { return kIndexingDecompositions; }

}  // namespace nnferry::opset
