#include "kernels/image/pooling.h"

#include <algorithm>
#include <limits>
#include <span>

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/image/pooling.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kPoolingRun = 16;  // taps

// A window is reduced in two levels with merge(): first each run of taps, then the results of the runs. That
// keeps the rounding error of large sums small.
struct Maximum {
  static constexpr float kStart = -std::numeric_limits<float>::infinity();
  static Vector merge(Vector top, Vector x) {
    return hn::IfThenElse(hn::Or(hn::Gt(x, top), hn::IsNaN(x)), x, top);
  }
};

struct Sum {
  static constexpr float kStart = 0;
  static Vector merge(Vector sum, Vector x) { return hn::Add(sum, x); }
};

// The part of one output pixel's window that lies inside the image.
struct Footprint {
  const Window& window;
  int64_t input_stride;
  const float* input;
  int64_t origin;  // of tap (0, 0) in `input`
  Range taps_y;
  Range taps_x;
};

// Reduces kVectors vectors of `count` channels each, side by side to hide the latency of each step.
template <int kVectors, class Reduction>
HWY_INLINE void reduce_vectors(const Reduction& reduction, const Footprint& at, int64_t channel,
                               int64_t count, float* output) {
  const Window& window = at.window;
  Vector totals[kVectors];
  for (Vector& total : totals) total = hn::Set(kFloats, Reduction::kStart);
  for (int64_t y = at.taps_y.begin; y < at.taps_y.end; ++y) {
    for (int64_t first = at.taps_x.begin; first < at.taps_x.end; first += kPoolingRun) {
      Vector parts[kVectors];
      for (Vector& part : parts) part = hn::Set(kFloats, Reduction::kStart);
      for (int64_t x = first; x < std::min(first + kPoolingRun, at.taps_x.end); ++x) {
        const int64_t pixel = y * window.y.dilation * window.x.input + x * window.x.dilation;
        const float* from = at.input + (at.origin + pixel * at.input_stride + channel);
        for (int v = 0; v < kVectors; ++v) {
          parts[v] = reduction.merge(parts[v], load(from + v * kLanes, count));
        }
      }
      for (int v = 0; v < kVectors; ++v) totals[v] = Reduction::merge(totals[v], parts[v]);
    }
  }
  for (int v = 0; v < kVectors; ++v) store(totals[v], output + channel + v * kLanes, count);
}

constexpr int kNeighbours = 4;

// The same for the small windows of kNeighbours pixels that lie `step` apart and share their taps.
template <class Reduction>
HWY_INLINE void reduce_neighbours(const float* first, int64_t step, std::span<const int64_t> taps,
                                  int64_t count, float* output, int64_t channels) {
  Vector totals[kNeighbours];
  for (int i = 0; i < kNeighbours; ++i) totals[i] = load(first + (i * step + taps[0]), count);
  for (const int64_t tap : taps.subspan(1)) {
    for (int i = 0; i < kNeighbours; ++i)
      totals[i] = Reduction::merge(totals[i], load(first + (i * step + tap), count));
  }
  for (int i = 0; i < kNeighbours; ++i) store(totals[i], output + i * channels, count);
}

// `output` points at the line.
template <class Reduction>
void reduce_line(const Reduction reduction, const Window window, int64_t channels, const float* input,
                 int64_t line, float* output, int64_t input_stride) {
  constexpr int kVectors = 4;
  const int64_t y = line % window.y.output;
  const int64_t input_line = line / window.y.output * window.y.input + window.y.origin(y);
  const Range taps_y = window.y.taps_inside(y);
  int64_t taps[kPoolingRun];
  size_t tap_count = 0;
  for (int64_t row = taps_y.begin; window.taps() <= kPoolingRun && row < taps_y.end; ++row) {
    for (int64_t x = 0; x < window.x.taps; ++x) {
      taps[tap_count++] =
          ((input_line + row * window.y.dilation) * window.x.input + x * window.x.dilation) * input_stride;
    }
  }
  const int64_t reach = (kNeighbours - 1) * window.x.stride + (window.x.taps - 1) * window.x.dilation;
  for (int64_t x = 0; x < window.x.output; ++x, output += channels) {
    const int64_t left = window.x.origin(x);
    if (tap_count > 0 && left >= 0 && left + reach < window.x.input && x + kNeighbours <= window.x.output) {
      const auto reduce = [&](int64_t channel, int64_t count) HWY_ATTR {
        reduce_neighbours<Reduction>(input + left * input_stride + channel, window.x.stride * input_stride,
                                     {taps, tap_count}, count, output + channel, channels);
      };
      if (channels < kLanes) reduce(0, channels);
      // The last vector overlaps the one before.
      for (int64_t next = 0; channels >= kLanes && next < channels; next += kLanes)
        reduce(std::min(next, channels - kLanes), kLanes);
      x += kNeighbours - 1;
      output += (kNeighbours - 1) * channels;
      continue;
    }
    const int64_t origin = (input_line * window.x.input + left) * input_stride;
    const Footprint at{window, input_stride, input, origin, taps_y, window.x.taps_inside(x)};
    int64_t channel = 0;
    for (; channel + kVectors * kLanes <= channels; channel += kVectors * kLanes) {
      reduce_vectors<kVectors>(reduction, at, channel, kLanes, output);
    }
    for (; channel + kLanes <= channels; channel += kLanes) {
      reduce_vectors<1>(reduction, at, channel, kLanes, output);
    }
    if (channel < channels) reduce_vectors<1>(reduction, at, channel, channels - channel, output);
  }
}

void divide_line(Pooling pooling, const Window& window, int64_t channels, int64_t line, float* output) {
  const auto taps = [pooling](const WindowAxis& axis, int64_t position) {
    return (pooling == Pooling::kAverage ? axis.taps_inside(position) : axis.taps_inside_padded(position))
        .size();
  };
  const int64_t taps_y = taps(window.y, line % window.y.output);
  for (int64_t x = 0; x < window.x.output; ++x, output += channels) {
    const auto divisor = static_cast<float>(taps_y * taps(window.x, x));
    for (int64_t channel = 0; channel < channels; ++channel) output[channel] /= divisor;
  }
}

void average_line(Pooling pooling, const Window& window, int64_t channels, const float* input, int64_t line,
                  float* output, int64_t input_stride) {
  reduce_line(Sum{}, window, channels, input, line, output, input_stride);
  divide_line(pooling, window, channels, line, output);
}

}  // namespace

void pool_lines(Pooling pooling, const Window& window, int64_t channels, const float* input, float* output,
                Range lines, int64_t input_stride) {
  for (int64_t line = lines.begin; line < lines.end; ++line) {
    float* to = output + line * window.x.output * channels;
    if (pooling == Pooling::kMax) {
      reduce_line(Maximum{}, window, channels, input, line, to, input_stride);
    } else {
      behind_gate<LinkGate::kAveraging, average_line>()(pooling, window, channels, input, line, to,
                                                        input_stride);
    }
  }
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

void pool(Pooling pooling, const Window& window, int64_t channels, const float* input, float* output,
          Range lines, int64_t input_stride) {
  NNFERRY_DISPATCH(pool_lines)(pooling, window, channels, input, output, lines, input_stride);
}

}  // namespace nnferry::kernels
#endif
