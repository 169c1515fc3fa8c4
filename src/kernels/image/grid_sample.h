#pragma once

#include <cstdint>

#include "kernels/simd/range.h"

namespace nnferry::kernels {

// Bilinear sampling of images [images, channels, height, width] at the points [images, points, 2], which give
// x and y from -1 to 1. The result is [images, channels, points].
struct GridSampling {
  int64_t images;
  int64_t channels;
  int64_t height;
  int64_t width;
  int64_t points;
  bool align_corners;
  bool repeats_border;  // else there are zeros outside
};

// `places` counts the points of all images.
void sample_grid(const GridSampling& sampling, const float* x, const float* grid, float* y, Range places);

}  // namespace nnferry::kernels
