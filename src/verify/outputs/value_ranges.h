#pragma once

// Values at the ends of their type's range, where a difference may say nothing of the models.

#include "verify/runs/runner.h"

namespace nnferry {

// Whether the node computed an infinity or a NaN from numbers. A stored infinity, as in a mask, is none.
bool overflows(const Evaluation& done);

// Whether a float16 output is infinite, or so small that it loses digits.
bool leaves_float16(const Evaluation& done);

// Whether two float tensors agree once all very negative numbers count as one.
bool differ_only_in_masks(const Datum& a, const Datum& b);

}  // namespace nnferry
