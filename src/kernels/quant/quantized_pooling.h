#pragma once

#include <cstdint>
#include <optional>

#include "kernels/conv/window.h"
#include "kernels/quant/quantize.h"

// Pooling of channels-last images of int8 or uint8. `lines` are the lines of the output to compute.
namespace nnferry::kernels {

struct QuantizedAverage {
  Window window;
  int64_t channels;
  bool counts_padding;
  bool global;  // sums the integers before it dequantizes; exact up to kMaxGlobalPixels
  QuantParams input;
  std::optional<QuantParams> output;   // none for floats
  bool adds_zero_point_first = false;  // see QuantizedBinary; never for global pooling
};
constexpr int64_t kMaxGlobalPixels = 1 << 16;
void average_quantized(const QuantizedAverage& average, const uint8_t* input, void* output, Range lines);

struct QuantizedMaximum {
  Window window;
  int64_t channels;
  bool is_signed;
};
void maximize_quantized(const QuantizedMaximum& maximum, const uint8_t* input, uint8_t* output, Range lines);

}  // namespace nnferry::kernels
