#pragma once

// Resize's sampling, one axis at a time.

#include "base/tensor.h"

namespace nnferry {

// Coordinates are computed in single precision, like the scales: that decides which neighbour is the nearest
// in ONNX Runtime and in the frameworks that export Resize.
struct ResizedAxis {
  int64_t axis;
  int64_t input;
  int64_t output;
  float scale;
  float crop_start = 0;
  float crop_end = 1;
};

struct Sampling {
  enum class Mode { kNearest, kLinear, kCubic };
  enum class Coordinates {
    kHalfPixel,
    kHalfPixelSymmetric,
    kPytorchHalfPixel,
    kTfHalfPixelForNearest,
    kAlignCorners,
    kAsymmetric,
    kCrop,
  };
  enum class Rounding { kHalfDown, kHalfUp, kFloor, kCeil, kCeilWhenShrinking };

  Mode mode;
  Coordinates coordinates;
  Rounding rounding;
  double cubic_a = 0;
  bool exclude_outside = false;
  bool antialias = false;
  double extrapolation = 0;
};

// The result keeps the type of `x` under Mode::kNearest, and may otherwise be double. No axis is empty.
Tensor resample(const Tensor& x, const Sampling& sampling, const ResizedAxis& along);

}  // namespace nnferry
