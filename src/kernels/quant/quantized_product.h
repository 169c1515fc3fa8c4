#pragma once

#include <cstdint>

#include "kernels/elementwise/elementwise.h"
#include "kernels/quant/quantize.h"

// Channels-last convolutions of int8 or uint8 tensors, and with Window::over_rows matrix products. Sums
// are exact.
namespace nnferry::kernels {

// The largest product of two bytes, each minus its zero point.
constexpr int64_t kMaxByteProduct = 255 * 255;

struct QuantizedProduct {
  enum class Result {
    kSums,       // int32
    kFloats,     // the sums through the epilogue
    kQuantized,  // round(sum * the epilogue's scale) + the output's zero point
  };

  Window window;
  int64_t groups = 1;
  int64_t channels = 0;  // of one group
  int64_t filters = 0;   // of one group
  bool weights_have_zero_points = false;
  QuantParams input;  // the scales of both are not read
  QuantParams output;
  Result result = Result::kSums;

  int64_t depth() const { return window.taps() * channels; }
  // Its sums stay below 2^24, so it may run in float.
  bool is_depthwise() const { return channels == 1 && filters == 1 && depth() * kMaxByteProduct < 1 << 24; }
  static int64_t panel_width();
  int64_t panels() const { return divide_up(filters, panel_width()); }
  // In four-byte words.
  int64_t packed_size() const;
  int64_t scratch_bytes() const;
};

// Weights as signed bytes: data[filter * filter_stride + channel * channel_stride + tap].
struct QuantizedWeights {
  const int8_t* data;
  int64_t filter_stride;
  int64_t channel_stride;
  const int32_t* zero_points;  // for each filter
  const int32_t* bias;
};

// Of the window, only the taps matter. `packed` starts on a vector boundary.
void pack_quantized(const QuantizedProduct& product, const QuantizedWeights& weights, void* packed);

struct QuantizedOperands {
  const uint8_t* input;
  const void* packed;
  Epilogue epilogue;
  void* output;
  uint8_t* scratch;
};

// Computes `panels` of every group for the output `pixels`.
void multiply_quantized(const QuantizedProduct& product, const QuantizedOperands& operands, Range pixels,
                        Range panels);

}  // namespace nnferry::kernels
