#include "engine/lowering/nn/convolution_passes.h"

#include <numeric>

#include "engine/lowering/image_window.h"
#include "kernels/conv/few_filters.h"
#include "kernels/simd/float_buffer.h"

namespace nnferry::engine {
namespace {

WindowAxes in_three_dimensions(WindowAxes axes) {
  axes.insert(axes.begin(), kMaxSpatialAxes - axes.size(), WindowAxis{1, 1, 1, 1, 1, 0, 0});
  return axes;
}

kernels::Convolution convolution_over(const FilterSizes& sizes, int64_t images, const kernels::WindowAxis& z,
                                      const kernels::WindowAxis& y, const kernels::WindowAxis& x) {
  const bool adjacent = !sizes.is_depthwise && (x.taps == 1 || (x.dilation == 1 && sizes.groups == 1));
  return {
      .window = {images * z.output, y, x},
      .layout = kernels::cheapest_layout(sizes.filters, sizes.channels, z.taps * y.taps, x.taps, adjacent),
      .input_stride = sizes.is_depthwise ? sizes.filters : sizes.groups * sizes.channels,
      .output_stride = sizes.groups * sizes.filters,
      .z = z,
      .is_depthwise = sizes.is_depthwise};
}

struct Phase {
  kernels::WindowAxis window;
  Ints taps;
  int64_t first_output;
};

// Input i reaches output i * stride + tap * dilation - pad. A phase is a remainder of tap * dilation.
std::vector<Phase> phases_of(const WindowAxis& forward) {
  const int64_t stride = forward.stride;
  std::vector<Phase> phases(stride);
  for (int64_t tap = forward.kernel - 1; tap >= 0; --tap) {
    phases[tap * forward.dilation % stride].taps.push_back(tap);
  }
  for (int64_t remainder = 0; remainder < stride; ++remainder) {
    Phase& phase = phases[remainder];
    phase.first_output = (remainder + stride - forward.pad_begin % stride) % stride;
    const int64_t outputs = kernels::divide_up(forward.input - phase.first_output, stride);
    // Where no tap reaches, one tap reads nothing but padding.
    int64_t padding = outputs;
    if (phase.taps.empty()) {
      phase.taps = {0};
    } else {
      padding = (phase.taps.front() * forward.dilation - phase.first_output - forward.pad_begin) / stride;
    }
    phase.window = {.input = forward.output,
                    .output = outputs,
                    .taps = std::ssize(phase.taps),
                    .dilation = forward.dilation / std::gcd(stride, forward.dilation),
                    .pad_begin = padding};
  }
  return phases;
}

Ints taps_of(const WindowAxes& axes, const Phase& z, const Phase& y, const Phase& x) {
  Ints taps;
  for (const int64_t slice : z.taps) {
    for (const int64_t line : y.taps) {
      for (const int64_t tap : x.taps) taps.push_back((slice * axes[1].kernel + line) * axes[2].kernel + tap);
    }
  }
  return taps;
}

}  // namespace

Passes forward_passes(const FilterSizes& sizes, int64_t images, const WindowAxes& axes) {
  const WindowAxes all = in_three_dimensions(axes);
  return {{convolution_over(sizes, images, for_kernels(all[0]), for_kernels(all[1]), for_kernels(all[2]))}};
}

Passes transposed_passes(const FilterSizes& sizes, int64_t images, const WindowAxes& axes) {
  const WindowAxes all = in_three_dimensions(axes);
  const int64_t pixel = sizes.groups * sizes.filters;
  const int64_t line = all[2].input * pixel;
  const int64_t slice = all[1].input * line;
  Passes passes;
  int64_t packed_offset = 0;
  for (const Phase& z : phases_of(all[0])) {
    for (const Phase& y : phases_of(all[1])) {
      for (const Phase& x : phases_of(all[2])) {
        kernels::Convolution group = convolution_over(sizes, images, z.window, y.window, x.window);
        group.output_stride = pixel * all[2].stride;
        group.spacing = {line * all[1].stride, slice * all[0].stride, all[0].input * slice};
        const int64_t first_output = z.first_output * slice + y.first_output * line + x.first_output * pixel;
        passes.push_back({group, taps_of(all, z, y, x), packed_offset, first_output});
        // A layout by filter may end within a vector, and the next phase may have the usual one.
        packed_offset += kernels::round_up(sizes.groups * group.layout.size(), kernels::kFloatsPerCacheLine);
      }
    }
  }
  return passes;
}

}  // namespace nnferry::engine
