#pragma once

#include <cstdint>

#include "kernels/simd/range.h"

// Element-wise kernels on int8 and uint8 tensors. NaN quantizes to the lowest value.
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
// Dequantizes and quantizes again. The input is a dense matrix, and the output some columns of a wider one.
void requantize(const uint8_t* quantized, Range rows, int64_t columns, QuantParams from, QuantParams to,
                uint8_t* output, int64_t output_stride);

// The uint8 parameters of DynamicQuantizeLinear: their range just covers zero and the values, apart from NaN.
QuantParams dynamic_params(const float* values, int64_t count);

// output[i] = table[bytes[i]]. The output may be the input.
void look_up_bytes(const uint8_t* bytes, int64_t count, const uint8_t* table, uint8_t* output);

// The sum or product of two quantized values, quantized again. A Relu or Clip narrows the output's range.
struct QuantizedBinary {
  bool multiplies;  // or adds
  QuantParams a;
  QuantParams b;
  QuantParams output;
  // As com.microsoft's operators do. QuantizeLinear rounds first, which decides ties in another way.
  bool adds_zero_point_first = false;
};

struct ByteRows {
  const uint8_t* data;
  int64_t stride;  // zero repeats one row
};
void combine_quantized(const QuantizedBinary& pair, ByteRows a, ByteRows b, int64_t rows, int64_t columns,
                       uint8_t* output);

}  // namespace nnferry::kernels
