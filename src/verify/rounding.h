#pragma once

#include "verify/compare.h"
#include "verify/runner.h"

namespace nnferry {

// For the rounding of a few nodes, which is far below that of a whole model.
Tolerance local_tolerance(DType dtype);

// Where both are float tensors: `datum` in the precision of `model`, and the less precise type of the two.
Datum in_type_of(const Datum& model, const Datum& datum);
DType coarser_type(const Datum& a, const Datum& b);

// False for a float tensor with an infinity or a NaN.
bool is_finite(const Datum& datum);

// Whether rounding explains why `other` is not output `position` of the evaluation: each element is as near
// as the node's own output moves when its operands change in their last digits. That covers a tie ahead of a
// discontinuity, and an ill-conditioned sum.
bool rounding_explains(Runner& runner, const Evaluation& evaluation, size_t position, const Datum& other,
                       Tolerance tolerance);

}  // namespace nnferry
