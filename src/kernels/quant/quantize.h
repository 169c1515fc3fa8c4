#pragma once

#include <cstdint>

#include "kernels/conv/window.h"
#include "kernels/simd/range.h"

// Kernels on int8 and uint8 tensors. Each rounds exactly as its reference kernel does, and NaN quantizes to
// the lowest value.
namespace nnferry::kernels {

// value = (quantized - zero_point) * scale.
struct QuantParams {
  float scale = 1;
  float zero_point = 0;
  float lowest = 0;
  float highest = 255;

  bool is_signed() const { return lowest < 0; }
};

void quantize(const float* values, int64_t count, QuantParams params, uint8_t* quantized);
void dequantize(const uint8_t* quantized, int64_t count, QuantParams params, float* values);
// Both in one pass. The quantized values are never stored, so they may have up to 16 bits.
void quantize_and_back(const float* values, int64_t count, QuantParams to_integer, QuantParams to_float,
                       float* output);
// Dequantizes and quantizes again. The input is a dense matrix, and the output some columns of a wider one.
void requantize(const uint8_t* quantized, Range rows, int64_t columns, QuantParams from, QuantParams to,
                uint8_t* output, int64_t output_stride);

// The uint8 parameters of DynamicQuantizeLinear: their range just covers zero and the values, apart from NaN.
QuantParams dynamic_params(const float* values, int64_t count);

struct QuantizedBinary {
  bool multiplies;  // or adds
  QuantParams a;
  QuantParams b;
  QuantParams output;
};
void combine_quantized(QuantizedBinary pair, const uint8_t* a, const uint8_t* b, int64_t count,
                       uint8_t* output);

// Average pooling of channels-last images.
struct QuantizedAverage {
  Window window;
  int64_t channels;
  bool counts_padding;
  bool global;  // sums the integers before it dequantizes; exact up to kMaxGlobalPixels
  QuantParams input;
  QuantParams output;
};
constexpr int64_t kMaxGlobalPixels = 1 << 16;
void average_quantized(const QuantizedAverage& average, const uint8_t* input, uint8_t* output, Range lines);

}  // namespace nnferry::kernels
