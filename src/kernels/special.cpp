#include "kernels/special.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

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

constexpr int64_t kFrames = Framing::kFramesAtOnce;

// One complex number of each frame, so that the compiler vectorizes across frames. They are doubles because
// models take logarithms of the weak bins, which floats would fill with the strong ones' rounding.
struct Column {
  double real[kFrames];
  double imaginary[kFrames];
};

void butterfly(Column& __restrict even, Column& __restrict odd, double root_real, double root_imaginary) {
  for (int64_t frame = 0; frame < kFrames; ++frame) {
    const double real = odd.real[frame] * root_real - odd.imaginary[frame] * root_imaginary;
    const double imaginary = odd.real[frame] * root_imaginary + odd.imaginary[frame] * root_real;
    odd.real[frame] = even.real[frame] - real;
    odd.imaginary[frame] = even.imaginary[frame] - imaginary;
    even.real[frame] += real;
    even.imaginary[frame] += imaginary;
  }
}

// The columns come in the order of their reversed bits.
void transform(Column* columns, int64_t length, const double* roots) {
  for (int64_t half = 1; half < length; half *= 2) {
    const int64_t root_step = length / half;
    for (Column* block = columns; block < columns + length; block += 2 * half) {
      for (int64_t i = 0; i < half; ++i) {
        butterfly(block[i], block[half + i], roots[i * root_step], roots[i * root_step + 1]);
      }
    }
  }
}

int64_t next_reversed(int64_t reversed, int64_t length) {
  int64_t bit = length / 2;
  for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
  return reversed | bit;
}

bool is_below(float a, float b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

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

void transform_frames(const Framing& framing, const float* x, const float* window, const double* roots,
                      float* y, double* scratch, Range frames) {
  auto* columns = reinterpret_cast<Column*>(scratch);
  for (int64_t first = frames.begin; first < frames.end; first += kFrames) {
    const int64_t count = std::min(kFrames, frames.end - first);
    const float* starts[kFrames];
    for (int64_t i = 0; i < count; ++i) {
      starts[i] =
          x + (first + i) / framing.frames * framing.samples + (first + i) % framing.frames * framing.step;
    }
    int64_t reversed = 0;
    for (int64_t sample = 0; sample < framing.length; ++sample) {
      const double weight = window ? window[sample] : 1;
      columns[reversed] = {};
      for (int64_t i = 0; i < count; ++i) columns[reversed].real[i] = starts[i][sample] * weight;
      reversed = next_reversed(reversed, framing.length);
    }
    transform(columns, framing.length, roots);
    for (int64_t i = 0; i < count; ++i) {
      float* spectrum = y + (first + i) * framing.bins * 2;
      for (int64_t bin = 0; bin < framing.bins; ++bin) {
        spectrum[2 * bin] = static_cast<float>(columns[bin].real[i]);
        spectrum[2 * bin + 1] = static_cast<float>(columns[bin].imaginary[i]);
      }
    }
  }
}

void rank_rows(const Ranking& ranking, const float* x, float* values, int64_t* indices, int64_t* order,
               Range rows) {
  const int64_t inner = ranking.inner;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const float* candidates = x + row / inner * ranking.length * inner + row % inner;
    std::iota(order, order + ranking.length, 0);
    std::partial_sort(order, order + ranking.count, order + ranking.length, [&](int64_t a, int64_t b) {
      if (is_below(candidates[a * inner], candidates[b * inner])) return !ranking.largest;
      return is_below(candidates[b * inner], candidates[a * inner]) ? ranking.largest : a < b;
    });
    const int64_t first = row / inner * ranking.count * inner + row % inner;
    for (int64_t i = 0; i < ranking.count; ++i) {
      values[first + i * inner] = candidates[order[i] * inner];
      indices[first + i * inner] = order[i];
    }
  }
}

}  // namespace nnferry::kernels
