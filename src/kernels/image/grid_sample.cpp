#include "kernels/image/grid_sample.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace nnferry::kernels {
namespace {

template <int kMost>
struct Taps {
  std::array<int64_t, kMost> pixels;
  std::array<float, kMost> weights;
  int count = 0;

  void add(int64_t pixel, float weight) {
    pixels[count] = pixel;
    weights[count++] = weight;
  }
};

// Pixels outside the image are left out, since a weight of zero would let an infinity through as NaN.
Taps<2> taps_along(const GridSampling& sampling, float normalized, int64_t size) {
  const float coordinate =
      sampling.align_corners ? (normalized + 1) / 2 * (size - 1) : ((normalized + 1) * size - 1) / 2;
  Taps<2> taps;
  const auto add = [&](double pixel, float weight) {
    if (sampling.repeats_border) pixel = std::clamp<double>(pixel, 0, size - 1);
    if (pixel >= 0 && pixel < size) taps.add(static_cast<int64_t>(pixel), weight);
  };
  if (std::isfinite(coordinate)) {
    const float below = std::floor(coordinate);
    add(below, 1 - (coordinate - below));
    add(below + 1.0, coordinate - below);
  } else {
    add(coordinate, 1);
  }
  return taps;
}

}  // namespace

void sample_grid(const GridSampling& sampling, const float* x, const float* grid, float* y, Range places) {
  const int64_t area = sampling.height * sampling.width;
  for (int64_t place = places.begin; place < places.end; ++place) {
    const Taps<2> columns = taps_along(sampling, grid[2 * place], sampling.width);
    const Taps<2> rows = taps_along(sampling, grid[2 * place + 1], sampling.height);
    Taps<4> taps;
    for (int row = 0; row < rows.count; ++row) {
      for (int column = 0; column < columns.count; ++column) {
        taps.add(rows.pixels[row] * sampling.width + columns.pixels[column],
                 rows.weights[row] * columns.weights[column]);
      }
    }
    const int64_t first = place / sampling.points * sampling.channels;
    const int64_t point = place % sampling.points;
    for (int64_t plane = first; plane < first + sampling.channels; ++plane) {
      float sum = 0;
      for (int tap = 0; tap < taps.count; ++tap)
        sum += taps.weights[tap] * x[plane * area + taps.pixels[tap]];
      y[plane * sampling.points + point] = sum;
    }
  }
}

}  // namespace nnferry::kernels
