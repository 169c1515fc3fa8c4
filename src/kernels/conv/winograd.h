#pragma once

#include <cstdint>

#include "kernels/conv/convolution.h"

namespace nnferry::kernels {

// A 3x3 convolution with stride 1 or 2 by Winograd's method, computed in square tiles of outputs with fewer
// multiplications.
//
// A tile mixes all of its inputs, so one that holds an infinity, a NaN or an outlier would spoil outputs
// whose windows do not contain it. Such tiles are computed directly, and so are panels with such weights.
struct Winograd {
  Convolution direct;
  int64_t side = 4;  // of a tile: 2, or with stride 1 also 4

  // The side that is cheapest, or 0 if the direct kernel is.
  static int64_t best_side(const Convolution& convolution);

  int64_t stride() const { return direct.window.x.stride; }
  // The side of a tile's input.
  int64_t span() const { return (side - 1) * stride() + 3; }
  int64_t positions() const { return span() * span(); }
  int64_t tiles_down() const { return divide_up(direct.window.y.output, side); }
  int64_t tiles_across() const { return divide_up(direct.window.x.output, side); }
  int64_t tiles() const { return direct.window.images * tiles_down() * tiles_across(); }
  // About how many tiles share one pass over the weights.
  int64_t band_tiles() const { return span() > 4 ? 24 : 48; }

  // In floats. The transformed panels follow each other at this distance.
  int64_t panel_size() const;
  int64_t scratch_size() const;
};

struct WinogradOperands {
  const float* input;
  // The input is first mapped to input * scale + shift, per channel; the padding stays zero. Either may be
  // null.
  const float* input_scale;
  const float* input_shift;
  const float* transformed;  // starts with the first of the panels asked for
  WeightSource weights;
  Epilogue epilogue;
  float* output;
  float* scratch;  // starts on a cache line
};

// Writes up to panel_size() floats to `transformed`, which starts on a cache line.
void transform_panel(const Winograd& winograd, const WeightSource& weights, int64_t panel,
                     float* transformed);

// No result depends on how the work is cut into ranges.
void convolve_winograd(const Winograd& winograd, const WinogradOperands& operands, Range tiles, Range panels);

}  // namespace nnferry::kernels
