#pragma once

// Detects values at the ends of their type's range, where even equivalent models may differ.

#include "verify/runs/runner.h"

namespace nnferry {

// Whether the node computed an infinity or a NaN from finite operands. A constant infinity, as in a mask,
// does not count.
bool overflows(const Evaluation& done);

// Whether a float16 output is infinite, or so small that it loses digits.
bool leaves_float16(const Evaluation& done);

// Whether two float tensors agree if all very negative numbers are treated as equal.
bool differ_only_in_masks(const Datum& a, const Datum& b);

}  // namespace nnferry
