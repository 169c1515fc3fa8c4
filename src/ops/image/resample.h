#pragma once

// Resize's sampling, one axis at a time.

#include <optional>
#include <vector>

#include "base/tensors/tensor.h"
#include "ops/core/operands.h"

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

  bool changes_nothing() const { return crop_start == 0 && crop_end == 1 && scale == 1 && input == output; }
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

struct Resampling {
  Sampling sampling;
  std::vector<ResizedAxis> axes;
};

// For a Resize or Upsample node whose operands are all known. `shape` is its output shape, which must not be
// empty.
Resampling read_resampling(const Operands& op, const Ints& shape);

// The input index for each output index, or `along.input` if the crop region puts it outside the input.
Ints nearest_indices(const Sampling& sampling, const ResizedAxis& along);

struct Tap {
  int64_t index;
  double weight;
};

// The taps for each output index, or nullopt if the crop region puts it outside the input.
std::vector<std::optional<std::vector<Tap>>> interpolation_taps(const Sampling& sampling,
                                                                const ResizedAxis& along);

// Resizes `x`, which must not be empty, along one axis. The result keeps the element type under
// Mode::kNearest, and may otherwise be double.
Tensor resample(const Tensor& x, const Sampling& sampling, const ResizedAxis& along);

}  // namespace nnferry
