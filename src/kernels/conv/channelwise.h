#pragma once

#include <cstdint>

#include "kernels/conv/window.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/simd/range.h"

// Convolutions that treat each channel of channels-last images, or each small group, by itself. `lines` are
// the lines of the output to compute, counted through all images.
namespace nnferry::kernels {

// `weights` is [tap][channel].
void convolve_depthwise(const Window& window, int64_t channels, const float* input, const float* weights,
                        const Epilogue& epilogue, float* output, Range lines);

// Groups whose channels and filters are each no more than a vector has lanes.
struct SmallGroups {
  Window window;
  int64_t groups;
  int64_t channels;  // of one group
  int64_t filters;   // of one group
};

// `weights` is [tap][channel of the group][filter of any group].
void convolve_small_groups(const SmallGroups& convolution, const float* input, const float* weights,
                           const Epilogue& epilogue, float* output, Range lines);

}  // namespace nnferry::kernels
