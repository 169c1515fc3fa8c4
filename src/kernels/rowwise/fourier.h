#pragma once

#include <cstdint>

#include "kernels/simd/range.h"

namespace nnferry::kernels {

// Fourier transforms of the frames of real signals [signals, samples], as [signals, frames, bins, 2].
struct Framing {
  static constexpr int64_t kFramesAtOnce = 8;

  int64_t signals;
  int64_t samples;
  int64_t frames;
  int64_t step;
  int64_t length;
  int64_t bins;

  // The time for each sample grows with it.
  int64_t odd_factor() const { return length / (length & -length); }
  int64_t scratch_doubles() const { return 2 * length * kFramesAtOnce; }
};

// `roots` has the real and imaginary parts of exp(-2 pi i k / length) for k below length. `window` may be
// null. `frames` counts those of all signals.
void transform_frames(const Framing& framing, const float* x, const float* window, const double* roots,
                      float* y, double* scratch, Range frames);

}  // namespace nnferry::kernels
