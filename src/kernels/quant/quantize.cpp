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

void quantize_values(const float* values, int64_t size, const QuantParams params, uint8_t* quantized) {
  quantize_run(values, size, params, quantized);
}

void requantize_rows(const uint8_t* quantized, Range rows, int64_t columns, const QuantParams from,
                     const QuantParams to, uint8_t* output, int64_t output_stride) {
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    for_each_vector(columns, [&](int64_t at, int64_t count) HWY_ATTR {
      const Vector values = load_dequantized(quantized + row * columns + at, count, from);
      store_quantized(round_and_offset(hn::Div(values, splat(to.scale)), to),
                      output + row * output_stride + at, count);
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

void look_up_each(const uint8_t* bytes, int64_t count, const uint8_t* table, uint8_t* output) {
  int64_t at = 0;
#if HWY_TARGET != HWY_EMU128 && HWY_TARGET != HWY_SCALAR
  // A shuffle looks up the low half of each byte in one row of the table, and the high half picks the row.
  constexpr int kRow = 16;
  for (; at + kBytesInVector <= count; at += kBytesInVector) {
    const auto given = hn::LoadU(kBytes, bytes + at);
    const auto column = hn::And(given, hn::Set(kBytes, kRow - 1));
    const auto row = hn::Xor(given, column);
    auto found = hn::Zero(kBytes);
#pragma GCC unroll 16
    for (int first = 0; first < kRow * kRow; first += kRow) {
      const auto candidates = hn::TableLookupBytes(hn::LoadDup128(kBytes, table + first), column);
      found = hn::IfThenElse(hn::Eq(row, hn::Set(kBytes, static_cast<uint8_t>(first))), candidates, found);
    }
    hn::StoreU(found, kBytes, output + at);
  }
#endif
  for (; at < count; ++at) output[at] = table[bytes[at]];
}

void combine_rows(const QuantizedBinary pair, ByteRows a, ByteRows b, int64_t rows, int64_t columns,
                  uint8_t* output) {
  const Combiner combiner(pair);
  const bool a_is_signed = pair.a.is_signed();
  const bool b_is_signed = pair.b.is_signed();
  for (int64_t row = 0; row < rows; ++row, a.data += a.stride, b.data += b.stride, output += columns) {
    for_each_vector(columns, [&](int64_t at, int64_t count) HWY_ATTR {
      const Vector left = load_quantized(a.data + at, count, a_is_signed);
      const Vector right = load_quantized(b.data + at, count, b_is_signed);
      store_low_bytes(pair.multiplies ? combiner.product(left, right) : combiner.sum(left, right),
                      output + at, count);
    });
  }
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

void quantize(const float* values, int64_t count, QuantParams params, uint8_t* quantized) {
  NNFERRY_DISPATCH(quantize_values)(values, count, params, quantized);
}

void requantize(const uint8_t* quantized, Range rows, int64_t columns, QuantParams from, QuantParams to,
                uint8_t* output, int64_t output_stride) {
  NNFERRY_DISPATCH(requantize_rows)(quantized, rows, columns, from, to, output, output_stride);
}

QuantParams dynamic_params(const float* values, int64_t count) {
  return NNFERRY_DISPATCH(cover_values)(values, count);
}

void look_up_bytes(const uint8_t* bytes, int64_t count, const uint8_t* table, uint8_t* output) {
  NNFERRY_DISPATCH(look_up_each)(bytes, count, table, output);
}

void combine_quantized(const QuantizedBinary& pair, ByteRows a, ByteRows b, int64_t rows, int64_t columns,
                       uint8_t* output) {
  NNFERRY_DISPATCH(combine_rows)(pair, a, b, rows, columns, output);
}

}  // namespace nnferry::kernels
#endif
