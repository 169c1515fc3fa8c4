#pragma once

#include <vector>

#include "half/ranges.h"
#include "verify/verification.h"

namespace nnferry::half {

// Runs the float16 model, whose facts must be set, on the samples of the float32 one, and gives the error of
// each output. It fails where a value overflows, or an output is far off on every sample with no
// threshold to explain it.
Verification measure(const Model& model, const std::vector<Sample>& samples);

}  // namespace nnferry::half
