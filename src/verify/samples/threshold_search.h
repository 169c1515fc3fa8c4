#pragma once

// Finds inputs that cross thresholds deep in a model, such as a detector's minimum score or the condition of
// a branch. Such inputs cannot be computed directly, so trial runs bisect a gain on the inputs.

#include <cstdint>
#include <vector>

#include "verify/samples/sampler.h"

namespace nnferry {

// Styles whose samples, drawn with `seed` at the sampler's current sizes, fall on each side of a threshold.
// It covers the comparisons that an ordinary sample never crosses, and the thresholds that only one of the
// two models has. Empty if trial runs cost too much.
std::vector<Style> threshold_crossing_styles(const Sampler& sampler, uint32_t seed);

}  // namespace nnferry
