#include "kernels/conv/plane_upsampling.h"

#include <algorithm>

namespace nnferry::kernels {
namespace {

// Column `place * stride + phase` of the result is summed in `phases[phase][place]`, so that each tap adds
// to consecutive elements.
void add_row(const WindowAxis& axis, const float* __restrict row, const float* weights,
             float* __restrict phases, int64_t length) {
  int64_t shift = -axis.pad_begin / axis.stride;
  int64_t phase = -axis.pad_begin % axis.stride;
  if (phase < 0) {
    phase += axis.stride;
    --shift;
  }
  for (int64_t tap = 0; tap < axis.taps; ++tap) {
    float* sums = phases + phase * length;
    const float weight = weights[tap];
    const int64_t end = std::min(length, axis.output + shift);
    for (int64_t place = std::max<int64_t>(shift, 0); place < end; ++place) {
      sums[place] += weight * row[place - shift];
    }
    phase += axis.dilation;
    if (phase >= axis.stride) {
      shift += phase / axis.stride;
      phase %= axis.stride;
    }
  }
}

}  // namespace

void upsample_planes(const PlaneUpsampling& sizes, const float* x, const float* weights, float bias, float* y,
                     float* scratch, Range rows) {
  const WindowAxis& down = sizes.down;
  const WindowAxis& across = sizes.across;
  const int64_t length = sizes.phase_length();
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const float* image = x + row / down.input * down.output * across.output;
    const int64_t padded_row = row % down.input + down.pad_begin;
    std::fill_n(scratch, length * across.stride, bias);
    for (int64_t tap = 0; tap < down.taps; ++tap) {
      const int64_t origin = padded_row - tap * down.dilation;
      const int64_t source = origin / down.stride;
      if (origin < 0 || origin % down.stride != 0 || source >= down.output) continue;
      add_row(across, image + source * across.output, weights + tap * across.taps, scratch, length);
    }
    float* result = y + row * across.input;
    for (int64_t phase = 0; phase < across.stride; ++phase) {
      const float* sum = scratch + phase * length;
      for (int64_t column = phase; column < across.input; column += across.stride) result[column] = *sum++;
    }
  }
}

}  // namespace nnferry::kernels
