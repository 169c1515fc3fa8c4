#pragma once

#include "kernels/conv/window.h"
#include "kernels/simd/range.h"

namespace nnferry::kernels {

// A transposed convolution from one channel to one, vectorized along the rows. The axes are those of the
// forward window, whose input is this operation's result.
struct PlaneUpsampling {
  int64_t images;
  WindowAxis down;
  WindowAxis across;

  int64_t phase_length() const { return divide_up(across.input, across.stride); }
  int64_t scratch_floats() const { return phase_length() * across.stride; }
};

// `rows` count through the results of all images.
void upsample_planes(const PlaneUpsampling& sizes, const float* x, const float* weights, float bias, float* y,
                     float* scratch, Range rows);

}  // namespace nnferry::kernels
