#pragma once

#include "verify/outputs/compare.h"
#include "verify/runs/runner.h"

namespace nnferry {

// For the rounding of a few nodes, which is far below that of a whole model.
Tolerance local_tolerance(DType dtype);

// Whether rounding explains why `other` is not output `position` of the evaluation: each element is as near
// as the node's own output moves when its operands change in their last digits. That covers a tie ahead of a
// discontinuity, and an ill-conditioned sum.
bool rounding_explains(Runner& runner, const Evaluation& evaluation, size_t position, const Datum& other,
                       Tolerance tolerance);

}  // namespace nnferry
