#pragma once

#include <cstdint>

#include "kernels/conv/convolution.h"

namespace nnferry::kernels {

// Where the first tap of an output pixel falls, and where the pixel goes.
struct Origin {
  int64_t z;
  int64_t y;
  int64_t x;
  int64_t offset;
  int64_t output;
  int64_t inside;  // how many pixels of the line, from this one on, have all of their taps inside the image

  bool is_inside() const { return inside > 0; }
};

// Writes an origin for each of the pixels.
void locate_pixels(const Convolution& convolution, Range pixels, Origin* origins);

}  // namespace nnferry::kernels
