#pragma once

#include <vector>

#include "base/error.h"
#include "ir/model.h"

namespace nnferry {

// Verification runs both models as the standard defines them. Where ONNX Runtime deviates from the standard,
// the models may agree here and still differ for the user. This lists each such node that the rewrite removed
// or added, with Code::kRuntimeDiffers. The facts of both models must be set.
std::vector<Problem> deviating_rewrites(const Model& original, const Model& result);

}  // namespace nnferry
