#pragma once

// Data propagation: the elements of small integer tensors are tracked as symbolic expressions through the
// operators that compute with them.

#include <functional>
#include <span>

#include "ops/core/infer.h"

namespace nnferry {

inline bool is_shown_non_negative(const Dim& value) { return less_equal(0, value) == Truth::kYes; }

// Whether the value is computed from tensor sizes and constants only, and not from integer data read at run
// time.
bool comes_from_sizes(const Dim& value);
// For an operand that is used as a size, and so is not negative in any run that succeeds. A value that
// depends on run-time data becomes a new unknown size.
Dim as_size(const Dim& value);

// 1, 0, or an unknown that is one of the two.
Dim flag_of(Truth truth);

// The result of storing `value` in an element of `type`, which may wrap around. Tensor sizes are assumed to
// fit in 32 bits.
Dim stored_as(DType type, const Dim& value);

// Computes the symbolic elements of the output by applying `formula` to the first `arity` inputs, with
// broadcasting. The output's type and shape must be set. Does nothing unless the elements of all inputs are
// tracked and some are symbolic.
void track_elementwise(Infer& c, size_t arity, const std::function<Dim(std::span<const Dim>)>& formula);

}  // namespace nnferry
