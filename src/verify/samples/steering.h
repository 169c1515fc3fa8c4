#pragma once

// Reaching thresholds that lie behind layers, such as a detector's least score or the condition of a branch.
// No input value can be derived for them, so trial runs search for the gain at which they are crossed.

#include <cstdint>
#include <vector>

#include "verify/samples/samples.h"

namespace nnferry {

// Styles that, drawn with `seed` at the sampler's current sizes, fall on either side of the comparisons that
// an ordinary sample leaves on one side, and of the thresholds that only one of the two models has. Empty
// where trial runs are too costly.
std::vector<Style> steered_styles(const Sampler& sampler, uint32_t seed);

}  // namespace nnferry
