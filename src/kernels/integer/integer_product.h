#pragma once

#include <cstdint>
#include <optional>

#include "kernels/conv/window.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/gemm/packing.h"
#include "kernels/quant/quantize.h"

// Channels-last convolutions and matrix products of int8 or uint8 tensors. Sums are exact.
namespace nnferry::kernels {

// The largest product of two bytes, each minus its zero point.
constexpr int64_t kMaxByteProduct = 255 * 255;

// Whether products read int8 inputs without converting them. Otherwise they so read uint8 ones.
bool prefers_signed_inputs();

// One value for each filter, or one for all. It is left out if it is null.
template <class T>
struct PerFilter {
  const T* data = nullptr;
  bool is_shared = true;

  T operator[](int64_t filter) const { return data[is_shared ? 0 : filter]; }
};

// All that packed weights depend on, beside the instruction set.
struct IntegerFilters {
  int64_t groups = 1;
  int64_t channels = 0;  // of one group
  int64_t filters = 0;   // of one group
  int64_t taps = 1;
  bool have_zero_points = false;
  // For groups of one channel and one filter: the depthwise kernel runs them, and the window has so many
  // rows.
  int64_t depthwise_rows = 0;
  // If set, pairs of weights are capped, and so many have an excess; see capped_pairs.h.
  std::optional<int64_t> excess_weights;
  bool takes_winograd = false;  // for images that are large enough; see integer_winograd.h

  bool is_depthwise() const { return depthwise_rows > 0; }
  int64_t all_filters() const { return groups * filters; }
  // Four bytes for the processor's dot product and for capped pairs, and otherwise two int16.
  int64_t numbers_per_word() const;
  // Of one group, with channels that count words.
  PackedLayout layout() const;
  // In words of four bytes.
  int64_t packed_size() const;
};

// data[filter * filter_stride + channel * channel_stride + tap]
struct IntegerWeights {
  const uint8_t* data;
  bool is_signed;
  int64_t filter_stride;
  int64_t channel_stride;
  PerFilter<int32_t> zero_points;
  const int32_t* bias = nullptr;  // for each filter
};

// The zero point that needs no `have_zero_points`.
constexpr int32_t neutral_zero_point(bool is_signed) { return is_signed ? 0 : 128; }

// `packed` starts on a vector boundary.
void pack_integers(const IntegerFilters& filters, const IntegerWeights& weights, void* packed);

struct IntegerProduct {
  enum class Result {
    kSums,    // int32
    kFloats,  // the sums, times both scales, through the epilogue
    kBytes,   // those floats, times the multipliers and quantized
  };

  IntegerFilters weights;
  Window window;
  bool input_is_signed = false;
  bool input_is_planar = false;  // channels first; only for one group of a few channels
  int64_t input_stride = 0;      // bytes from one pixel to the next, if that is more than its channels
  Result result = Result::kSums;
  bool output_is_signed = false;
  // A residual has bytes that are laid out like the output. It is either the epilogue's addend, once it is
  // dequantized, or it is added to the bytes of the result.
  std::optional<QuantParams> dequantized_addend;
  std::optional<QuantizedBinary> residual_sum;
  bool residual_is_a = false;

  // Work is cut into lines. So a pointwise window becomes one pixel for each line, and so does a single line.
  void set_window(const Window& image);
  int64_t panels() const { return weights.is_depthwise() ? 1 : weights.layout().panels(); }
  bool uses_winograd() const;
  int64_t scratch_bytes() const;
};

struct IntegerOperands {
  const uint8_t* input;
  const void* packed;
  void* output;
  uint8_t* scratch;                      // starts on a cache line
  PerFilter<uint8_t> input_zero_points;  // shared, unless the product is depthwise
  PerFilter<float> input_scales;
  PerFilter<float> weight_scales;
  Epilogue epilogue;
  PerFilter<float> multipliers;  // positive, like the output's scales, if the epilogue clips
  PerFilter<float> output_scales;
  PerFilter<uint8_t> output_zero_points;
  const uint8_t* residual = nullptr;
};

// Computes `panels` of every group for the output `lines`, which count through all images.
void multiply_integers(const IntegerProduct& product, const IntegerOperands& operands, Range lines,
                       Range panels);

}  // namespace nnferry::kernels
