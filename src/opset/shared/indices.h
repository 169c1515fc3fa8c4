#pragma once

// Arithmetic on sizes and indices. It uses only what runtimes support for int64 at opset 7, which rules out
// Where, Min, Max and all comparisons.

#include <vector>

#include "opset/rewrite.h"

namespace nnferry::opset {

// The longest table of positions that is stored as a constant, so that a model cannot cause arbitrarily large
// allocations.
inline constexpr int64_t kMaxListedPositions = int64_t{1} << 24;

// 1 where a < b and otherwise 0, as int64. Exact if either is a size or an index.
Term one_if_less(Term a, Term b);
Term one_if_negative(Term x);
Term choose(Term one_or_zero, Term if_one, Term if_zero);
Term at_least(Term x, Term limit);
Term at_most(Term x, Term limit);
// x modulo `period`, in [0, period). A period of 0 is treated as 1.
Term wrapped(Term x, Term period);

// Adds `size` to the negative indices. `size` is a scalar or broadcasts to them.
Term from_front(Term indices, Term size);

// These are int64 scalars.
Term index_constant(Builder& builder, int64_t value);
Term length_of(Term x, int64_t axis);
Term element_of(Term vector, int64_t position);
Term only_element(Term x);

// The vector 0, 1, ..., count - 1. `count` has one element.
Term positions(Term count);
// How many of start, start + step... come before `end`.
Term steps_between(Term start, Term end, Term step);
// The positions of an axis, shaped to broadcast against `x`.
Term positions_along(Term x, int64_t axis);

// Gather, for indices that are never negative.
Term take(Term x, int64_t axis, Term indices);
// Reorders the channels as if they were reshaped to [rows, columns] and transposed. Either size may be -1.
Term transpose_channels(Term image, int64_t rows, int64_t columns);
// Merges the first `count` axes into one.
Term merge_leading_axes(Term x, int64_t count);
// Reshape with `allowzero`: a size of 0 gives an empty axis.
Term reshape_exactly(Term x, const std::vector<Size>& sizes);

}  // namespace nnferry::opset
