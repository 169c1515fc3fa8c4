#pragma once

#include <cstdint>

#include "kernels/elementwise/elementwise.h"
#include "kernels/quant/codes.h"

// Channels-last convolutions of one-byte codes, and with Window::over_rows matrix products. Sums are exact.
namespace nnferry::kernels {

// The largest product of two codes less their zero points.
constexpr int64_t kMaxCodeProduct = 255 * 255;

struct CodeProduct {
  enum class Result {
    kSums,    // int32
    kFloats,  // the sums through the epilogue
    kCodes,   // the sums times the epilogue's scale, as steps from the output's zero point
  };

  Window window;
  int64_t groups = 1;
  int64_t channels = 0;  // of one group
  int64_t filters = 0;   // of one group
  bool weights_have_zero_points = false;
  Coding input;  // the scales of both are not read
  Coding output;
  Result result = Result::kSums;

  int64_t depth() const { return window.taps() * channels; }
  // Its sums stay below 2^24, so it may run in float.
  bool is_depthwise() const { return channels == 1 && filters == 1 && depth() * kMaxCodeProduct < 1 << 24; }
  static int64_t panel_width();
  int64_t panels() const { return divide_up(filters, panel_width()); }
  // In four-byte words.
  int64_t packed_size() const;
  int64_t scratch_bytes() const;
};

// Weights as signed bytes: data[filter * filter_stride + channel * channel_stride + tap].
struct CodeWeights {
  const int8_t* data;
  int64_t filter_stride;
  int64_t channel_stride;
  const int32_t* zero_points;  // for each filter
  const int32_t* bias;
};

// Of the window, only the taps matter. `packed` starts on a vector boundary.
void pack_codes(const CodeProduct& product, const CodeWeights& weights, void* packed);

struct CodeOperands {
  const uint8_t* input;
  const void* packed;
  Epilogue epilogue;
  void* output;
  uint8_t* scratch;
};

// Computes `panels` of every group for the output `pixels`.
void multiply_codes(const CodeProduct& product, const CodeOperands& operands, Range pixels, Range panels);

}  // namespace nnferry::kernels
