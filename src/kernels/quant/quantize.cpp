#include "kernels/quant/quantize.h"

#include <algorithm>
#include <cmath>

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quant/quantize.cpp"
#include <hwy/foreach_target.h>

#include "kernels/quant/quantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE Vector quantize_vector(Vector value, const QuantParams& params) {
  return round_and_offset(hn::Div(value, splat(params.scale)), params);
}

HWY_INLINE Vector load_values(const uint8_t* quantized, int64_t count, const QuantParams& params) {
  return hn::Mul(load_centered(quantized, count, params), splat(params.scale));
}

// Rounds once on every instruction set.
HWY_INLINE Vector fused(Vector x, float factor, Vector addend) {
#if HWY_TARGET == HWY_EMU128 || HWY_TARGET == HWY_SCALAR
  float xs[kLanes], sums[kLanes];
  hn::StoreU(x, kFloats, xs);
  hn::StoreU(addend, kFloats, sums);
  for (int64_t i = 0; i < kLanes; ++i) sums[i] = std::fma(xs[i], factor, sums[i]);
  return hn::LoadU(kFloats, sums);
#else
  return hn::MulAdd(x, splat(factor), addend);
#endif
}

}  // namespace

void quantize_values(const float* values, int64_t size, const QuantParams params, uint8_t* quantized) {
  for_each_vector(size, [&](int64_t at, int64_t count) HWY_ATTR {
    store_quantized(quantize_vector(load(values + at, count), params), quantized + at, count);
  });
}

void dequantize_values(const uint8_t* quantized, int64_t size, const QuantParams params, float* values) {
  for_each_vector(size, [&](int64_t at, int64_t count) HWY_ATTR {
    store(load_values(quantized + at, count, params), values + at, count);
  });
}

void round_values(const float* values, int64_t size, const QuantParams to_integer, const QuantParams to_float,
                  float* output) {
  for_each_vector(size, [&](int64_t at, int64_t count) HWY_ATTR {
    const Vector centered =
        hn::Sub(quantize_vector(load(values + at, count), to_integer), splat(to_float.zero_point));
    store(hn::Mul(centered, splat(to_float.scale)), output + at, count);
  });
}

void requantize_rows(const uint8_t* quantized, Range rows, int64_t columns, const QuantParams from,
                     const QuantParams to, uint8_t* output, int64_t output_stride) {
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    for_each_vector(columns, [&](int64_t at, int64_t count) HWY_ATTR {
      const Vector values = load_values(quantized + row * columns + at, count, from);
      store_quantized(quantize_vector(values, to), output + row * output_stride + at, count);
    });
  }
}

QuantParams cover_values(const float* values, int64_t size) {
  Vector lows = hn::Zero(kFloats);
  Vector highs = lows;
  for_each_vector(size, [&](int64_t at, int64_t count) HWY_ATTR {
    const Vector given = load(values + at, count);
    const Vector x = hn::IfThenZeroElse(hn::IsNaN(given), given);
    lows = hn::Min(lows, x);
    highs = hn::Max(highs, x);
  });
  const float low = hn::GetLane(hn::MinOfLanes(kFloats, lows));
  const float high = hn::GetLane(hn::MaxOfLanes(kFloats, highs));
  const QuantParams plain;
  const float scale = low == high ? 1 : (high - low) / plain.highest;
  return {scale, hn::GetLane(round_and_offset(splat(-low / scale), plain))};
}

void combine_pairs(const QuantizedBinary pair, const uint8_t* a, const uint8_t* b, int64_t size,
                   uint8_t* output) {
  const QuantParams& y = pair.output;
  const float a_ratio = pair.a.scale / y.scale;
  const float b_ratio = pair.b.scale / y.scale;
  const float offset = y.zero_point - (a_ratio * pair.a.zero_point + b_ratio * pair.b.zero_point);
  const float ratio = pair.a.scale * pair.b.scale / y.scale;
  for_each_vector(size, [&](int64_t at, int64_t count) HWY_ATTR {
    const Vector left = load_centered(a + at, count, pair.a);
    const Vector right = load_centered(b + at, count, pair.b);
    const Vector quantized =
        pair.multiplies ? hn::Add(hn::Mul(hn::Mul(left, right), splat(ratio)), splat(y.zero_point))
                        : fused(hn::Add(left, splat(pair.a.zero_point)), a_ratio,
                                fused(hn::Add(right, splat(pair.b.zero_point)), b_ratio, splat(offset)));
    store_quantized(saturated(quantized, y), output + at, count);
  });
}

void average_lines(const QuantizedAverage average, const uint8_t* input, uint8_t* output, Range lines) {
  const Window& window = average.window;
  const QuantParams& y = average.output;
  QuantParams summed = average.input;
  if (average.global) summed.scale = 1;
  for (int64_t line = lines.begin; line < lines.end; ++line) {
    const Range rows = window.y.taps_inside(line % window.y.output);
    const int64_t top = line / window.y.output * window.y.input + window.y.origin(line % window.y.output);
    for (int64_t x = 0; x < window.x.output; ++x) {
      const Range columns = window.x.taps_inside(x);
      const auto taps =
          static_cast<float>(average.counts_padding ? window.taps() : rows.size() * columns.size());
      for_each_vector(average.channels, [&](int64_t channel, int64_t count) HWY_ATTR {
        Vector sum = hn::Zero(kFloats);
        for (int64_t row = rows.begin; row < rows.end; ++row) {
          for (int64_t column = columns.begin; column < columns.end; ++column) {
            const int64_t pixel = (top + row * window.y.dilation) * window.x.input + window.x.origin(x) +
                                  column * window.x.dilation;
            sum = hn::Add(sum, load_values(input + pixel * average.channels + channel, count, summed));
          }
        }
        const Vector quantized =
            average.global
                ? round_and_offset(hn::Mul(sum, splat(average.input.scale / (y.scale * taps))), y)
                : saturated(hn::Add(hn::Div(hn::Div(sum, splat(taps)), splat(y.scale)), splat(y.zero_point)),
                            y);
        store_quantized(quantized, output + (line * window.x.output + x) * average.channels + channel, count);
      });
    }
  }
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

HWY_EXPORT(quantize_values);
HWY_EXPORT(dequantize_values);
HWY_EXPORT(round_values);
HWY_EXPORT(requantize_rows);
HWY_EXPORT(cover_values);
HWY_EXPORT(combine_pairs);
HWY_EXPORT(average_lines);

void quantize(const float* values, int64_t count, QuantParams params, uint8_t* quantized) {
  HWY_DYNAMIC_DISPATCH(quantize_values)(values, count, params, quantized);
}

void dequantize(const uint8_t* quantized, int64_t count, QuantParams params, float* values) {
  HWY_DYNAMIC_DISPATCH(dequantize_values)(quantized, count, params, values);
}

void quantize_and_back(const float* values, int64_t count, QuantParams to_integer, QuantParams to_float,
                       float* output) {
  HWY_DYNAMIC_DISPATCH(round_values)(values, count, to_integer, to_float, output);
}

void requantize(const uint8_t* quantized, Range rows, int64_t columns, QuantParams from, QuantParams to,
                uint8_t* output, int64_t output_stride) {
  HWY_DYNAMIC_DISPATCH(requantize_rows)(quantized, rows, columns, from, to, output, output_stride);
}

QuantParams dynamic_params(const float* values, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(cover_values)(values, count);
}

void combine_quantized(QuantizedBinary pair, const uint8_t* a, const uint8_t* b, int64_t count,
                       uint8_t* output) {
  HWY_DYNAMIC_DISPATCH(combine_pairs)(pair, a, b, count, output);
}

void average_quantized(const QuantizedAverage& average, const uint8_t* input, uint8_t* output, Range lines) {
  HWY_DYNAMIC_DISPATCH(average_lines)(average, input, output, lines);
}

}  // namespace nnferry::kernels
#endif
