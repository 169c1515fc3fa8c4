#pragma once

#include "opset/rewrite.h"

namespace nnferry::opset {

// The value before any Reshape, Squeeze, Unsqueeze or Flatten.
Term before_reshapes(Term x);

// A Reshape with a constant shape, so it refuses more than one free size that moves or changes.
Term reshaped_to(Term x, const Shape& shape);

// The axes of a reduction, in ascending order. It refuses any other node, and one that reduces no axis.
Ints axes_of_reduction(const Rewrite& r);

}  // namespace nnferry::opset
