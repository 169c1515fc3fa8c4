#pragma once

#include <cstdint>

#include "kernels/conv/window.h"
#include "kernels/simd/range.h"

// Pooling of channels-last images.
namespace nnferry::kernels {

enum class Pooling {
  kMax,                 // NaN if the window holds one
  kAverage,             // of the taps inside the image
  kAverageWithPadding,  // padding counts as zeros
};

// Every window must have a tap inside the image. `input_stride` is the distance between pixels, in floats.
// `lines` are the lines of the output to compute, counted through all images.
void pool(Pooling pooling, const Window& window, int64_t channels, const float* input, float* output,
          Range lines, int64_t input_stride);

}  // namespace nnferry::kernels
