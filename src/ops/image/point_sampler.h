#pragma once

// Sampling an image at fractional coordinates, for GridSample and DeformConv.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/tensors/tensor.h"

namespace nnferry {

enum class Interpolation { kLinear, kNearest, kCubic };
enum class Padding { kZeros, kBorder, kReflection };

inline double cubic_weight(double distance) {
  constexpr double kA = -0.75;
  if (distance <= 1) return ((kA + 2) * distance - (kA + 3)) * distance * distance + 1;
  return kA * (((distance - 5) * distance + 8) * distance - 4);
}

// Holds the pixels and weights that interpolate one point, so that they can be applied to each channel in
// turn.
class PointSampler {
 public:
  PointSampler(Interpolation interpolation, Padding padding, bool align_corners)
      : interpolation_(interpolation), padding_(padding), align_corners_(align_corners) {}

  void move_to(std::span<const double> point, const Ints& sizes) {
    taps_.assign(1, {0, 1});
    for (size_t axis = 0; axis < sizes.size(); ++axis) add_axis(point[axis], sizes[axis]);
  }

  size_t tap_count() const { return taps_.size(); }

  double value_in(const double* channel) const {
    double sum = 0;
    for (const Tap& tap : taps_) sum += tap.weight * channel[tap.pixel];
    return sum;
  }

  std::optional<int64_t> nearest_pixel() const {
    return taps_.empty() ? std::nullopt : std::optional(taps_.front().pixel);
  }

 private:
  struct Tap {
    int64_t pixel;
    double weight;
  };

  // The pixel that an integer coordinate refers to under the padding mode, or nullopt for zero padding.
  std::optional<int64_t> padded_index(double coordinate, int64_t size) const {
    if (padding_ == Padding::kBorder) coordinate = std::min<double>(std::max(coordinate, 0.0), size - 1);
    if (padding_ == Padding::kReflection) {
      const double period = align_corners_ ? std::max<double>(2 * size - 2, 1) : 2 * size;
      coordinate = std::fmod(coordinate, period);
      if (coordinate < 0) coordinate += period;
      if (coordinate >= size) coordinate = period - coordinate - (align_corners_ ? 0 : 1);
    }
    if (coordinate >= 0 && coordinate < size) return static_cast<int64_t>(coordinate);
    return std::nullopt;
  }

  void add_axis(double coordinate, int64_t size) {
    std::swap(taps_, earlier_axes_);
    taps_.clear();
    const auto add = [&](double whole, double weight) {
      const std::optional<int64_t> index = padded_index(whole, size);
      if (!index) return;
      for (const Tap& tap : earlier_axes_) taps_.push_back({tap.pixel * size + *index, tap.weight * weight});
    };
    if (interpolation_ == Interpolation::kNearest || !std::isfinite(coordinate)) {
      return add(std::nearbyint(coordinate), 1);
    }
    const double below = std::floor(coordinate);
    const int reach = interpolation_ == Interpolation::kCubic ? 2 : 1;
    for (int step = 1 - reach; step <= reach; ++step) {
      const double distance = std::abs(coordinate - below - step);
      add(below + step, reach == 2 ? cubic_weight(distance) : 1 - distance);
    }
  }

  Interpolation interpolation_;
  Padding padding_;
  bool align_corners_;
  std::vector<Tap> taps_;
  std::vector<Tap> earlier_axes_;
};

inline Ints spatial_sizes(const Ints& shape) { return {shape.begin() + 2, shape.end()}; }

// Cubic interpolation reads 4^axes pixels per point, so the number of axes is limited.
inline void require_few_axes(int64_t axes) {
  constexpr int64_t kMaxAxes = 8;
  if (axes > kMaxAxes) unsupported("{} spatial axes are above the limit of {}", axes, kMaxAxes);
}

}  // namespace nnferry
