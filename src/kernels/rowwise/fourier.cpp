#include "kernels/rowwise/fourier.h"

#include <algorithm>

namespace nnferry::kernels {
namespace {

constexpr int64_t kFrames = Framing::kFramesAtOnce;

// One complex number of each frame, so that the compiler vectorizes across frames. They are doubles because
// models take logarithms of the weak bins, which in float would be dominated by the rounding error of the
// strong ones.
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

// Adds one real sample of each frame, times the roots of unity of its place, to a transform of odd length.
void add_sample(Column* block, int64_t odd, const double* samples, int64_t place, const double* roots,
                int64_t root_step) {
  for (int64_t bin = 0, root = 0; bin < odd; ++bin, root = (root + place) % odd) {
    for (int64_t frame = 0; frame < kFrames; ++frame) {
      block[bin].real[frame] += samples[frame] * roots[root * root_step];
      block[bin].imaginary[frame] += samples[frame] * roots[root * root_step + 1];
    }
  }
}

// Joins the transforms of odd length, which come in bit-reversed order.
void transform(Column* columns, int64_t length, int64_t odd, const double* roots) {
  for (int64_t half = odd; half < length; half *= 2) {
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

}  // namespace

void transform_frames(const Framing& framing, const float* x, const float* window, const double* roots,
                      float* y, double* scratch, Range frames) {
  auto* columns = reinterpret_cast<Column*>(scratch);
  const int64_t odd = framing.odd_factor();
  const int64_t blocks = framing.length / odd;
  for (int64_t first = frames.begin; first < frames.end; first += kFrames) {
    const int64_t count = std::min(kFrames, frames.end - first);
    const float* starts[kFrames];
    for (int64_t i = 0; i < count; ++i) {
      starts[i] =
          x + (first + i) / framing.frames * framing.samples + (first + i) % framing.frames * framing.step;
    }
    for (int64_t first_sample = 0, reversed = 0; first_sample < blocks; ++first_sample) {
      Column* block = columns + reversed * odd;
      for (int64_t place = 0; place < odd; ++place) {
        const int64_t sample = first_sample + place * blocks;
        const double weight = window ? window[sample] : 1;
        Column column = {};
        for (int64_t i = 0; i < count; ++i) column.real[i] = starts[i][sample] * weight;
        if (place == 0) std::fill_n(block, odd, column);
        if (place > 0) add_sample(block, odd, column.real, place, roots, 2 * blocks);
      }
      reversed = next_reversed(reversed, blocks);
    }
    transform(columns, framing.length, odd, roots);
    for (int64_t i = 0; i < count; ++i) {
      float* spectrum = y + (first + i) * framing.bins * 2;
      for (int64_t bin = 0; bin < framing.bins; ++bin) {
        spectrum[2 * bin] = static_cast<float>(columns[bin].real[i]);
        spectrum[2 * bin + 1] = static_cast<float>(columns[bin].imaginary[i]);
      }
    }
  }
}

}  // namespace nnferry::kernels
