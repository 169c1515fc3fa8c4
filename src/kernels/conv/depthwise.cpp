// Depthwise convolution: a few neighbouring output pixels at a time, for one vector of channels.
#include <algorithm>

#include "kernels/conv/channelwise.h"
#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

constexpr int kPixels = 7;
// Longer filters are summed in runs of this many taps, which keeps the rounding error small.
constexpr int64_t kRun = 128;

// One line of the output, with the part of the window that lies inside the image.
struct Line {
  WindowAxis x;
  int64_t channels;
  int64_t rows;
  int64_t row_stride;
  const float* input;    // the first of the rows
  const float* weights;  // of that row
  const float* shift;
  float low;
  float high;
  float* output;
};

// Loads each input once for all taps that use it.
template <int kTaps, int kStride>
struct Sliding {
  template <bool kAtEdge>
  static HWY_INLINE void add(const Line& line, int64_t origin, int64_t channel, int64_t count, Vector* sums) {
    for (int64_t row = 0; row < line.rows; ++row) {
      Vector weights[kTaps];
#pragma GCC unroll 7
      for (int tap = 0; tap < kTaps; ++tap) {
        weights[tap] = load(line.weights + (row * kTaps + tap) * line.channels + channel, count);
      }
      int64_t offset = row * line.row_stride + origin * line.channels + channel;
#pragma GCC unroll 19
      for (int column = 0; column < (kPixels - 1) * kStride + kTaps; ++column, offset += line.channels) {
        if (kAtEdge && !inside(origin + column, line.x.input)) continue;
        const Vector x = load(line.input + offset, count);
#pragma GCC unroll 7
        for (int pixel = 0; pixel < kPixels; ++pixel) {
          const int tap = column - pixel * kStride;
          if (tap >= 0 && tap < kTaps) sums[pixel] = hn::MulAdd(x, weights[tap], sums[pixel]);
        }
      }
    }
  }
};

// Calls add(row, tap, parts) for every tap, and adds the parts to `sums` after each run.
template <class Add>
HWY_INLINE void add_in_runs(const Line& line, Vector* sums, const Add& add) {
  int64_t row = 0;
  int64_t tap = 0;
  while (row < line.rows) {
    Vector parts[kPixels];
    for (Vector& part : parts) part = hn::Zero(kFloats);
    for (int64_t done = 0; done < kRun && row < line.rows; ++done) {
      add(row, tap, parts);
      if (++tap < line.x.taps) continue;
      tap = 0;
      ++row;
    }
    for (int i = 0; i < kPixels; ++i) sums[i] = hn::Add(sums[i], parts[i]);
  }
}

struct AnyWindow {
  template <bool kAtEdge>
  static HWY_INLINE void add(const Line& line, int64_t origin, int64_t channel, int64_t count, Vector* sums) {
    add_in_runs(line, sums, [&](int64_t row, int64_t tap, Vector* parts) HWY_ATTR {
      const Vector weight = load(line.weights + (row * line.x.taps + tap) * line.channels + channel, count);
#pragma GCC unroll 7
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        const int64_t column = origin + pixel * line.x.stride + tap * line.x.dilation;
        if (kAtEdge && !inside(column, line.x.input)) continue;
        const Vector x = load(line.input + row * line.row_stride + column * line.channels + channel, count);
        parts[pixel] = hn::MulAdd(x, weight, parts[pixel]);
      }
    });
  }
};

HWY_INLINE Vector clipped(const Line& line, Vector x) {
  return math::at_most(math::at_least(x, line.low), line.high);
}

template <class Taps, bool kAtEdge>
HWY_INLINE void convolve_tile(const Line& line, int64_t first, int64_t channel, int64_t count) {
  Vector sums[kPixels];
  for (Vector& sum : sums) sum = line.shift ? load(line.shift + channel, count) : hn::Zero(kFloats);
  Taps::template add<kAtEdge>(line, line.x.origin(first), channel, count, sums);
#pragma GCC unroll 7
  for (int pixel = 0; pixel < kPixels; ++pixel) {
    if (kAtEdge && first + pixel >= line.x.output) break;
    store(clipped(line, sums[pixel]), line.output + (first + pixel) * line.channels + channel, count);
  }
}

template <class Taps>
HWY_NOINLINE void convolve_line(const Line line) {
  const int64_t whole = line.channels / kLanes * kLanes;
  const int64_t reach = (line.x.taps - 1) * line.x.dilation;
  for (int64_t first = 0; first < line.x.output; first += kPixels) {
    const int64_t last = first + kPixels - 1;
    if (line.x.origin(first) >= 0 && line.x.origin(last) + reach < line.x.input && last < line.x.output) {
      for (int64_t c = 0; c < whole; c += kLanes) convolve_tile<Taps, false>(line, first, c, kLanes);
    } else {
      for (int64_t c = 0; c < whole; c += kLanes) convolve_tile<Taps, true>(line, first, c, kLanes);
    }
    if (whole < line.channels) convolve_tile<Taps, true>(line, first, whole, line.channels - whole);
  }
}

// The floats from `offset` on of a row that has zeros on both sides.
HWY_NOINLINE Vector load_padded(const float* row, int64_t size, int64_t offset) {
  float lanes[kLanes] = {};
  for (int64_t at = std::max<int64_t>(offset, 0); at < std::min(offset + kLanes, size); ++at) {
    lanes[at - offset] = row[at];
  }
  return hn::LoadU(kFloats, lanes);
}

// With stride 1 and so few channels that several pixels fill a vector, a line is filtered as one long row.
void convolve_narrow_line(const Line line) {
  const int64_t channels = line.channels;
  const int64_t input_size = line.x.input * channels;
  const int64_t size = line.x.output * channels;
  const auto channel_of_lane = hn::IndicesFromVec(
      kFloats, hn::And(hn::Iota(math::kIntegers, 0), hn::Set(math::kIntegers, channels - 1)));
  const auto repeated = [&](const float* values) HWY_ATTR {
    return hn::TableLookupLanes(load(values, channels), channel_of_lane);
  };
  for (int64_t first = 0; first < size; first += kPixels * kLanes) {
    Vector sums[kPixels];
    for (Vector& sum : sums) sum = line.shift ? repeated(line.shift) : hn::Zero(kFloats);
    add_in_runs(line, sums, [&](int64_t row, int64_t tap, Vector* parts) HWY_ATTR {
      const Vector weight = repeated(line.weights + (row * line.x.taps + tap) * channels);
      const float* input = line.input + row * line.row_stride;
      int64_t offset = first + (tap * line.x.dilation - line.x.pad_begin) * channels;
#pragma GCC unroll 7
      for (int i = 0; i < kPixels; ++i, offset += kLanes) {
        if (HWY_LIKELY(offset >= 0 && offset + kLanes <= input_size)) {
          parts[i] = hn::MulAdd(hn::LoadU(kFloats, input + offset), weight, parts[i]);
        } else if (offset < input_size) {
          parts[i] = hn::MulAdd(load_padded(input, input_size, offset), weight, parts[i]);
        }
      }
    });
    for (int64_t i = 0, at = first; i < kPixels && at < size; ++i, at += kLanes) {
      store(clipped(line, sums[i]), line.output + at, std::min(kLanes, size - at));
    }
  }
}

using LineKernel = void (*)(Line);

LineKernel choose_kernel(const Window& window, int64_t channels) {
  const WindowAxis& x = window.x;
  const bool narrow = 2 * channels < kLanes && kLanes % channels == 0;
  if (narrow && x.stride == 1) return convolve_narrow_line;
  if (x.dilation == 1 && window.taps() <= kRun) {
    if (x.taps == 3 && x.stride == 1) return convolve_line<Sliding<3, 1>>;
    if (x.taps == 3 && x.stride == 2) return convolve_line<Sliding<3, 2>>;
    if (x.taps == 5 && x.stride == 1) return convolve_line<Sliding<5, 1>>;
    if (x.taps == 5 && x.stride == 2) return convolve_line<Sliding<5, 2>>;
    if (x.taps == 7 && x.stride == 1) return convolve_line<Sliding<7, 1>>;
  }
  return convolve_line<AnyWindow>;
}

}  // namespace

void depthwise_lines(const Window& window, int64_t channels, const float* input, const float* weights,
                     const Epilogue& epilogue, float* output, Range lines) {
  const LineKernel kernel = choose_kernel(window, channels);
  const Activation& activation = epilogue.activation;
  const bool clips = activation.kind == Activation::Kind::kClip && !epilogue.addend;
  const bool finished = clips || (activation.kind == Activation::Kind::kNone && !epilogue.addend);
  Epilogue rest = epilogue;
  rest.shift = nullptr;

  const int64_t row_size = window.x.input * channels;
  for (int64_t index = lines.begin; index < lines.end; ++index) {
    const int64_t y = index % window.y.output;
    const Range rows = window.y.taps_inside(y);
    const int64_t first_tap = rows.size() > 0 ? rows.begin : 0;
    const int64_t first_row = rows.size() > 0 ? window.y.origin(y) + rows.begin * window.y.dilation : 0;
    const int64_t offset = index * window.x.output * channels;
    float* to = output + offset;
    kernel({.x = window.x,
            .channels = channels,
            .rows = rows.size(),
            .row_stride = window.y.dilation * row_size,
            .input = input + (index / window.y.output * window.y.input + first_row) * row_size,
            .weights = weights + first_tap * window.x.taps * channels,
            .shift = epilogue.shift,
            .low = clips ? activation.low : -math::kInfinity,
            .high = clips ? activation.high : math::kInfinity,
            .output = to});
    if (!finished) finish({to, channels, to, channels, window.x.output, channels}, rest.from(offset, 0));
  }
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

void convolve_depthwise(const Window& window, int64_t channels, const float* input, const float* weights,
                        const Epilogue& epilogue, float* output, Range lines) {
  NNFERRY_DISPATCH(depthwise_lines)(window, channels, input, weights, epilogue, output, lines);
}

}  // namespace nnferry::kernels
#endif
