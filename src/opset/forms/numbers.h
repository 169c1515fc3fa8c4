#pragma once

// Masks and indices computed in float32, without any bool or integer tensor. True is 1, and false is 0.

#include <optional>

#include "opset/rewrite.h"

namespace nnferry::opset {

// Like `cast`, but a constant of any size is converted at once.
Term converted(Term x, DType to);

// Makes the assumption that the integers fit the carrier, unless their bounds show it.
void require_fit_in(Rewrite& r, const Value* value, DType carrier);

Term one_if_positive(Term x);
// For whole numbers.
Term one_if_equal(Term a, Term b);
// The floats 0, 1, ... along an axis of `x`, shaped to broadcast against it.
Term float_positions(Term x, int64_t axis);

// The outputs of a logical operator, a comparison, an integer division, a search, or a Cast to bool or an
// integer type. Nothing for other nodes.
std::optional<Values> outputs_as_floats(Rewrite& r, Node& node);

}  // namespace nnferry::opset
