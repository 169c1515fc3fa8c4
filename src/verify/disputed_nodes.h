#pragma once

#include <vector>

#include "base/error.h"
#include "ir/model.h"

namespace nnferry {

// Verification runs both models as nnferry reads the standard. Where ONNX Runtime is known to read a node
// otherwise, agreement says nothing of what users will see. This lists each such node that the rewrite has
// replaced or brought in, with Code::kRuntimeDiffers. The facts of both models must be set.
std::vector<Problem> disputed_rewrites(const Model& original, const Model& result);

}  // namespace nnferry
