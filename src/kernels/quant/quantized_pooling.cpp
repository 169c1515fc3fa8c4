#include "kernels/quant/quantized_pooling.h"

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quant/quantized_pooling.cpp"
#include <hwy/foreach_target.h>

#include "kernels/quant/quantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

// The pixels of the input under one pixel of the output.
struct PooledPixels {
  int64_t first;
  int64_t rows;
  int64_t columns;
  int64_t row_step;
  int64_t column_step;

  template <class Visit>
  HWY_INLINE void for_each(const Visit& visit) const {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column)
        visit(first + row * row_step + column * column_step);
    }
  }
};

// Calls visit(pixel of the output, the pixels under it).
template <class Visit>
HWY_INLINE void for_each_pooled(const Window& window, Range lines, const Visit& visit) {
  const int64_t row_step = window.y.dilation * window.x.input;
  for (int64_t line = lines.begin; line < lines.end; ++line) {
    const Range rows = window.y.taps_inside(line % window.y.output);
    const int64_t top = line / window.y.output * window.y.input + window.y.origin(line % window.y.output);
    for (int64_t x = 0; x < window.x.output; ++x) {
      const Range columns = window.x.taps_inside(x);
      const int64_t first = top * window.x.input + rows.begin * row_step + window.x.origin(x) +
                            columns.begin * window.x.dilation;
      visit(line * window.x.output + x,
            PooledPixels{first, rows.size(), columns.size(), row_step, window.x.dilation});
    }
  }
}

// The last vector of a pixel overlaps the one before it.
template <class Bytes>
HWY_INLINE void maximize_in_vectors(Bytes bytes, const QuantizedMaximum& maximum, const uint8_t* input,
                                    uint8_t* output, Range lines) {
  constexpr int64_t kCount = hn::MaxLanes(Bytes());
  const int64_t channels = maximum.channels;
  const auto flip = hn::Set(bytes, maximum.is_signed ? kSignBit : 0);
  for_each_pooled(maximum.window, lines, [&](int64_t pixel, const PooledPixels& under) HWY_ATTR {
    for (int64_t next = 0; next < channels; next += kCount) {
      const int64_t channel = std::min(next, channels - kCount);
      auto top = hn::Zero(bytes);
      under.for_each([&](int64_t from) HWY_ATTR {
        top = hn::Max(top, hn::Xor(hn::LoadU(bytes, input + from * channels + channel), flip));
      });
      hn::StoreU(hn::Xor(top, flip), bytes, output + pixel * channels + channel);
    }
  });
}

}  // namespace

void average_lines(const QuantizedAverage average, const uint8_t* input, void* output, Range lines) {
  const QuantParams y = average.output.value_or(QuantParams{});
  const Vector scale = splat(average.global ? 1 : average.input.scale);
  for_each_pooled(average.window, lines, [&](int64_t pixel, const PooledPixels& under) HWY_ATTR {
    const auto taps =
        static_cast<float>(average.counts_padding ? average.window.taps() : under.rows * under.columns);
    for_each_vector(average.channels, [&](int64_t channel, int64_t count) HWY_ATTR {
      Vector sum = hn::Zero(kFloats);
      under.for_each([&](int64_t from) HWY_ATTR {
        const Vector centered =
            load_centered(input + from * average.channels + channel, count, average.input);
        sum = hn::Add(sum, hn::Mul(centered, scale));
      });
      const Vector steps = average.global ? hn::Mul(sum, splat(average.input.scale / (y.scale * taps)))
                                          : hn::Div(hn::Div(sum, splat(taps)), splat(y.scale));
      const int64_t at = pixel * average.channels + channel;
      if (!average.output) return store(steps, static_cast<float*>(output) + at, count);
      const Vector quantized = average.adds_zero_point_first
                                   ? saturated(hn::Add(steps, splat(y.zero_point)), y)
                                   : round_and_offset(steps, y);
      store_quantized(quantized, static_cast<uint8_t*>(output) + at, count);
    });
  });
}

void maximize_lines(const QuantizedMaximum maximum, const uint8_t* input, uint8_t* output, Range lines) {
  constexpr int64_t kFewChannels = 16;
  if (maximum.channels >= kBytesInVector) return maximize_in_vectors(kBytes, maximum, input, output, lines);
  if (maximum.channels >= kFewChannels)
    return maximize_in_vectors(hn::CappedTag<uint8_t, kFewChannels>(), maximum, input, output, lines);
  maximize_in_vectors(hn::CappedTag<uint8_t, 1>(), maximum, input, output, lines);
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

void average_quantized(const QuantizedAverage& average, const uint8_t* input, void* output, Range lines) {
  NNFERRY_DISPATCH(average_lines)(average, input, output, lines);
}

void maximize_quantized(const QuantizedMaximum& maximum, const uint8_t* input, uint8_t* output, Range lines) {
  NNFERRY_DISPATCH(maximize_lines)(maximum, input, output, lines);
}

}  // namespace nnferry::kernels
#endif
