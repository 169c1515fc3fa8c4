#pragma once

// Operators that share no loop with any other: GridSample, STFT and TopK.

#include <cstdint>

#include "kernels/range.h"

namespace nnferry::kernels {

// Bilinear reading of images [images, channels, height, width] at the points [images, points, 2], which give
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

// Fourier transforms of the frames of real signals [signals, samples], as [signals, frames, bins, 2].
struct Framing {
  static constexpr int64_t kFramesAtOnce = 8;

  int64_t signals;
  int64_t samples;
  int64_t frames;
  int64_t step;
  int64_t length;  // a power of two
  int64_t bins;

  int64_t scratch_doubles() const { return 2 * length * kFramesAtOnce; }
};

// `roots` has the real and imaginary parts of exp(-2 pi i k / length) for k below length / 2. `window` may be
// null. `frames` counts those of all signals.
void transform_frames(const Framing& framing, const float* x, const float* window, const double* roots,
                      float* y, double* scratch, Range frames);

// The best `count` along the middle axis of [outer, length, inner], in order. NaN is the largest, and of
// equal values the first wins.
struct Ranking {
  int64_t outer;
  int64_t length;
  int64_t inner;
  int64_t count;
  bool largest;
};

// `order` is scratch memory for `length` indices. `rows` lies within outer * inner.
void rank_rows(const Ranking& ranking, const float* x, float* values, int64_t* indices, int64_t* order,
               Range rows);

}  // namespace nnferry::kernels
