#pragma once

#include <optional>

#include "api/verified.h"

namespace nnferry {

// The last change to a model, after the others have been verified: it computes in float16 wherever that is
// safe. Reports the error of each output, and notes on what stayed in float32. Throws kCheckFailed
// if the result is invalid, overflows or is far off.
Verification change_to_float16(Model& model, const std::optional<Feeds>& inputs, Running running);

}  // namespace nnferry
