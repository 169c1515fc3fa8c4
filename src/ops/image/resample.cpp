#include "ops/image/resample.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/budget.h"
#include "ops/core/rows.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

using Coordinates = Sampling::Coordinates;
using Rounding = Sampling::Rounding;

constexpr int64_t kBytesOfAFilter = 128;  // the memory for the taps of one cubic filter

// The input coordinate of output element `index`, or nullopt if the crop region puts it outside the input.
std::optional<float> source_of(int64_t index, Coordinates coordinates, const ResizedAxis& along) {
  const auto x = static_cast<float>(index);
  const auto input = static_cast<float>(along.input);
  const auto output = static_cast<float>(along.output);
  switch (coordinates) {
    case Coordinates::kHalfPixel:
      return (x + 0.5F) / along.scale - 0.5F;
    case Coordinates::kHalfPixelSymmetric: {
      const float offset = input / 2 * (1 - output / (along.scale * input));
      return static_cast<float>(offset + (x + 0.5) / along.scale - 0.5);
    }
    case Coordinates::kPytorchHalfPixel:
      return output > 1 ? (x + 0.5F) / along.scale - 0.5F : 0;
    case Coordinates::kTfHalfPixelForNearest:
      return (x + 0.5F) / along.scale;
    case Coordinates::kAlignCorners:
      return output > 1 ? x * (input - 1) / (output - 1) : 0;
    case Coordinates::kAsymmetric:
      return x / along.scale;
    case Coordinates::kCrop:
      break;
  }
  const float span = along.crop_end - along.crop_start;
  const float source = output > 1 ? along.crop_start * (input - 1) + x * span * (input - 1) / (output - 1)
                                  : (along.crop_start + along.crop_end) / 2 * (input - 1);
  return source >= 0 && source <= input - 1 ? std::optional(source) : std::nullopt;
}

double round_coordinate(double source, Rounding rounding, float scale) {
  // The margin keeps a tie a tie despite the rounding error of the scale.
  constexpr double kHalf = 0.5 + 1e-6;
  if (rounding == Rounding::kHalfDown) return std::ceil(source - kHalf);
  if (rounding == Rounding::kHalfUp) return std::floor(source + kHalf);
  const bool up = rounding == Rounding::kCeil || (rounding == Rounding::kCeilWhenShrinking && scale < 1);
  return up ? std::ceil(source) : std::floor(source);
}

int64_t clamp_to_edges(int64_t index, const ResizedAxis& along) {
  return std::clamp<int64_t>(index, 0, along.input - 1);
}

Ints with_size(Ints shape, int64_t axis, int64_t size) {
  shape[axis] = size;
  return shape;
}

Tensor take_nearest(Tensor x, const Sampling& sampling, const ResizedAxis& along) {
  // The index of a slice of extrapolation values, appended below if needed.
  const int64_t outside = along.input;
  const Ints picks = nearest_indices(sampling, along);
  if (std::ranges::count(picks, outside) > 0) {
    const Tensor filler = Tensor::scalar(sampling.extrapolation).cast(x.dtype());
    const Tensor parts[] = {x, broadcast_to(filler, with_size(x.shape(), along.axis, 1))};
    x = concatenate(parts, along.axis);
  }

  const Rows rows(x.shape(), along.axis);
  Ints positions;
  positions.reserve(affordable<int64_t>(checked_multiply(rows.outer, along.output)));
  for (int64_t outer = 0; outer < rows.outer; ++outer) {
    for (const int64_t pick : picks) positions.push_back(outer * rows.length + pick);
  }
  return take(x, with_size(x.shape(), along.axis, along.output), positions, rows.inner);
}

// The interpolation kernel: a triangle for linear mode, Keys' cubic otherwise.
double filter_weight(const Sampling& sampling, double distance) {
  if (sampling.mode == Sampling::Mode::kLinear) return std::max(1 - distance, 0.0);
  const double a = sampling.cubic_a;
  if (distance < 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

// The elements that make up the value at `source`. Their weights sum to one.
std::vector<Tap> taps_around(double source, const Sampling& sampling, const ResizedAxis& along) {
  const double stretch = sampling.antialias ? std::max(1.0 / along.scale, 1.0) : 1;
  const double radius = (sampling.mode == Sampling::Mode::kLinear ? 1 : 2) * stretch;
  const auto first = static_cast<int64_t>(std::ceil(source - radius));
  const auto last = static_cast<int64_t>(std::floor(source + radius));
  std::vector<Tap> taps;
  taps.reserve(affordable<Tap>(std::max<int64_t>(last - first + 1, 0)));
  double total = 0;
  for (int64_t index = first; index <= last; ++index) {
    const double weight = filter_weight(sampling, std::abs(static_cast<double>(index) - source) / stretch);
    const int64_t inside = clamp_to_edges(index, along);
    if (weight == 0 || (sampling.exclude_outside && inside != index)) continue;
    taps.push_back({inside, weight});
    total += weight;
  }
  for (Tap& tap : taps) tap.weight /= total;
  return taps;
}

Tensor interpolate(const Tensor& x, const Sampling& sampling, const ResizedAxis& along) {
  const Ints shape = with_size(x.shape(), along.axis, along.output);
  std::vector<double> y(affordable<double>(element_count(shape)));
  const auto filters = interpolation_taps(sampling, along);

  const Elements<double> values = x.as<double>();
  const Rows rows(x.shape(), along.axis);
  double* next = y.data();
  for (int64_t outer = 0; outer < rows.outer; ++outer) {
    for (const std::optional<std::vector<Tap>>& taps : filters) {
      if (taps) {
        for (const Tap& tap : *taps) {
          const double* slice = &values[(outer * rows.length + tap.index) * rows.inner];
          for (int64_t i = 0; i < rows.inner; ++i) next[i] += tap.weight * slice[i];
        }
      } else {
        std::fill_n(next, rows.inner, sampling.extrapolation);
      }
      next += rows.inner;
    }
  }
  return Tensor::of(shape, std::move(y));
}

}  // namespace

Ints nearest_indices(const Sampling& sampling, const ResizedAxis& along) {
  Ints picks(affordable<int64_t>(along.output), along.input);
  for (int64_t index = 0; index < along.output; ++index) {
    if (const std::optional<float> source = source_of(index, sampling.coordinates, along)) {
      const double nearest = round_coordinate(*source, sampling.rounding, along.scale);
      picks[index] = clamp_to_edges(static_cast<int64_t>(nearest), along);
    }
  }
  return picks;
}

std::vector<std::optional<std::vector<Tap>>> interpolation_taps(const Sampling& sampling,
                                                                const ResizedAxis& along) {
  std::vector<std::optional<std::vector<Tap>>> filters(affordable(along.output, kBytesOfAFilter));
  for (int64_t index = 0; index < along.output; ++index) {
    const std::optional<float> source = source_of(index, sampling.coordinates, along);
    if (source) filters[index] = taps_around(*source, sampling, along);
  }
  return filters;
}

Tensor resample(const Tensor& x, const Sampling& sampling, const ResizedAxis& along) {
  if (along.changes_nothing()) return x;
  if (sampling.mode == Sampling::Mode::kNearest) return take_nearest(x, sampling, along);
  return interpolate(x, sampling, along);
}

}  // namespace nnferry
