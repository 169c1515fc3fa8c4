#pragma once

// Arithmetic on sizes and indices. It keeps to what runtimes have for int64 at opset 7, which excludes
// Where, Min, Max and every comparison.

#include <vector>

#include "opset/rewrite.h"

namespace nnferry::opset {

// 1 where a < b and otherwise 0, as int64. Exact if either is a size or an index.
Term one_if_less(Term a, Term b);
Term one_if_negative(Term x);
Term at_least(Term x, Term limit);
Term at_most(Term x, Term limit);

bool is_never_negative(const Value* indices);
// Indices that may count from the end of an axis, as ones that do not. `size` is a scalar or broadcasts.
Term from_front(Term indices, Term size);

// The size of an axis as a scalar.
Term length_of(Term x, int64_t axis);
// The vector 0, 1... up to but not `count`, which has one element.
Term positions(Term count);
// The positions of an axis, shaped to broadcast against `x`.
Term positions_along(Term x, int64_t axis);

// Gather, for indices that are never negative.
Term take(Term x, int64_t axis, Term indices);
// Reshape, where a size of 0 means 0.
Term reshape_exactly(Term x, const std::vector<Size>& sizes);

}  // namespace nnferry::opset
