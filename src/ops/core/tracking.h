#pragma once

// Following the elements of small integer tensors as expressions, through operators that compute with them.

#include <functional>
#include <span>

#include "ops/core/infer.h"

namespace nnferry {

inline bool is_shown_non_negative(const Dim& value) { return less_equal(0, value) == Truth::kYes; }

// Whether the value is computed from sizes alone, and not from an integer that only a run can tell.
bool comes_from_sizes(const Dim& value);
// An operand that every successful run has as a size.
Dim as_size(const Dim& value);

// 1, 0, or an unknown that is one of the two.
Dim flag_of(Truth truth);

// What an element of `type` holds after `value` is stored in it. Sizes are taken to fit 32 bits.
Dim stored_as(DType type, const Dim& value);

// Sets each element of the output, whose type and shape are set, from the elements that broadcast to it: one
// of each of the first `arity` inputs. Does nothing unless all are tracked and some are symbolic.
void track_elementwise(Infer& c, size_t arity, const std::function<Dim(std::span<const Dim>)>& formula);

}  // namespace nnferry
