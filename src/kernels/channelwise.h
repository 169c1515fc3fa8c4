#pragma once

#include <cstdint>

#include "kernels/elementwise.h"
#include "kernels/range.h"
#include "kernels/window.h"

// Windows that treat each channel of channels-last images by itself. `lines` are the lines of the output to
// compute, counted through all images.
namespace nnferry::kernels {

enum class Pooling {
  kMax,                 // NaN wins only where there is nothing else
  kAverage,             // of the taps inside the image
  kAverageWithPadding,  // padding counts as zeros
};

// Every window must have a tap inside the image. `input_stride` floats lead from one pixel to the next.
void pool(Pooling pooling, const Window& window, int64_t channels, const float* input, float* output,
          Range lines, int64_t input_stride);

// `weights` is [tap][channel].
void convolve_depthwise(const Window& window, int64_t channels, const float* input, const float* weights,
                        const Epilogue& epilogue, float* output, Range lines);

}  // namespace nnferry::kernels
