#pragma once

#include <cstdint>

#include "kernels/conv/window.h"
#include "kernels/simd/range.h"

// Quantized values, one byte each. Every kernel rounds exactly as the reference does; NaN gets the lowest
// code.
namespace nnferry::kernels {

// value = (code - zero_point) * scale.
struct Coding {
  float scale = 1;
  float zero_point = 0;
  float lowest = 0;
  float highest = 255;

  bool is_signed() const { return lowest < 0; }
};

void quantize(const float* values, int64_t count, Coding coding, uint8_t* codes);
void dequantize(const uint8_t* codes, int64_t count, Coding coding, float* values);
// Both in one pass. The codes are never stored, so they may have up to 16 bits.
void quantize_and_back(const float* values, int64_t count, Coding there, Coding back, float* output);
// The other way round, for a dense matrix that becomes some columns of a wider one.
void recode(const uint8_t* codes, Range rows, int64_t columns, Coding from, Coding to, uint8_t* output,
            int64_t output_stride);

// The unsigned coding whose range just covers zero and the values, apart from NaN.
Coding covering(const float* values, int64_t count);

struct CodePair {
  bool multiplies;  // or adds
  Coding a;
  Coding b;
  Coding output;
};
void combine_codes(CodePair pair, const uint8_t* a, const uint8_t* b, int64_t count, uint8_t* output);

// Average pooling of channels-last images.
struct CodeAverage {
  Window window;
  int64_t channels;
  bool counts_padding;
  bool global;  // sums the codes, not their values; exact up to kMaxGlobalPixels
  Coding input;
  Coding output;
};
constexpr int64_t kMaxGlobalPixels = 1 << 16;
void average_codes(const CodeAverage& average, const uint8_t* input, uint8_t* output, Range lines);

}  // namespace nnferry::kernels
