#pragma once

#include "verify/outputs/compare.h"
#include "verify/runs/runner.h"

namespace nnferry {

// The tolerance for a few nodes on equal operands. It is much tighter than that for a whole model.
Tolerance local_tolerance(DType dtype);

// Whether rounding explains why `other` differs from output `position` of the evaluation: each element must
// be no further away than the output moves when the node's operands are perturbed. That covers a near tie
// before a discontinuity, and an ill-conditioned sum.
bool rounding_explains(Runner& runner, const Evaluation& evaluation, size_t position, const Datum& other,
                       Tolerance tolerance);

}  // namespace nnferry
