#include "kernels/quant/quantized_product.h"

#include <algorithm>
#include <cstring>

#include "kernels/simd/instruction_set.h"
#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quant/quantized_product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/quant/quantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

constexpr int kDotRows = HWY_TARGET == HWY_AVX3 ? 6 : 4;
constexpr int kTileVectors = HWY_TARGET == HWY_AVX3 ? 4 : 2;
constexpr int64_t kPanelWidth = kTileVectors * kLanes;
// The pixels whose patches are gathered at a time.
constexpr int64_t kPatchRows = 48;
// Patches are copied in pieces of this size, and may run over by as much.
constexpr int64_t kPiece = 32;

// Both add four products of an unsigned and a signed byte to each lane.
struct PairsOfShorts {
  static HWY_INLINE IntVector add(IntVector sum, IntVector quantized, IntVector weights) {
#if HWY_TARGET == HWY_SCALAR
    for (int shift = 0; shift < 32; shift += 8) {
      sum.raw += static_cast<uint8_t>(quantized.raw >> shift) * static_cast<int8_t>(weights.raw >> shift);
    }
    return sum;
#else
    const hn::Repartition<int16_t, Floats> shorts;
    const auto dot = [&](auto a, auto b) HWY_ATTR {
      IntVector other = hn::Zero(kIntegers);
      const IntVector one = hn::ReorderWidenMulAccumulate(kIntegers, a, b, hn::Zero(kIntegers), other);
      return hn::RearrangeToOddPlusEven(one, other);
    };
    const auto low_bytes = hn::Set(shorts, 0xFF);
    const auto a = hn::BitCast(shorts, quantized);
    const auto w = hn::BitCast(shorts, weights);
    const IntVector even = dot(hn::And(a, low_bytes), hn::ShiftRight<8>(hn::ShiftLeft<8>(w)));
    const IntVector odd = dot(hn::And(hn::ShiftRight<8>(a), low_bytes), hn::ShiftRight<8>(w));
    return hn::Add(sum, hn::Add(even, odd));
#endif
  }
};

#if HWY_TARGET == HWY_AVX3
// Highway's target does not admit the intrinsic.
struct Vnni {
  static HWY_INLINE IntVector add(IntVector sum, IntVector quantized, IntVector weights) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(quantized.raw), "v"(weights.raw));
    return sum;
  }
};
#endif

// sums[row] is kPanelWidth words.
template <class Dot, int kRows, int kVectors>
HWY_NOINLINE void multiply_quantized_tile(const uint8_t* patches, int64_t quads, const int32_t* weights,
                                          int32_t* result) {
  IntVector sums[kRows * kVectors];
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) sums[i] = hn::Zero(kIntegers);
  for (int64_t k = 0; k < quads; ++k, weights += kVectors * kLanes) {
#pragma GCC unroll 6
    for (int row = 0; row < kRows; ++row) {
      int32_t four;
      std::memcpy(&four, patches + (row * quads + k) * sizeof(four), sizeof(four));
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        IntVector& sum = sums[row * kVectors + v];
        sum = Dot::add(sum, hn::Set(kIntegers, four), hn::Load(kIntegers, weights + v * kLanes));
      }
    }
  }
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) {
    hn::Store(sums[i], kIntegers, result + i / kVectors * kPanelWidth + i % kVectors * kLanes);
  }
}

// Calls the micro-kernel for one row or for a whole tile, whose surplus rows are not used.
template <class Dot, int kVectors = kTileVectors>
HWY_INLINE void multiply_tile_of(int64_t rows, int64_t vectors, const uint8_t* patches, int64_t quads,
                                 const int32_t* weights, int32_t* result) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors)
      return multiply_tile_of<Dot, kVectors - 1>(rows, vectors, patches, quads, weights, result);
  }
  if (rows == 1) return multiply_quantized_tile<Dot, 1, kVectors>(patches, quads, weights, result);
  multiply_quantized_tile<Dot, kDotRows, kVectors>(patches, quads, weights, result);
}

HWY_INLINE void copy_run(const uint8_t* from, int64_t count, const uint8_t* input_end, uint8_t* to) {
  if (input_end - from < count + kPiece) {
    std::memcpy(to, from, count);
    return;
  }
#pragma GCC unroll 1
  for (int64_t done = 0; done < count; done += kPiece) {
    std::memcpy(to + done, from + done, kPiece);
    asm("");  // keeps the compiler from calling memcpy, which costs more than these few bytes
  }
}

// Calls visit(pixel of its first tap, taps inside along y, and along x) for each of the output `pixels`.
template <class Visit>
HWY_INLINE void for_each_window(const Window window, Range pixels, const Visit& visit) {
  for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
    const int64_t line = pixel / window.x.output;
    const int64_t y = line % window.y.output;
    const int64_t top = (line / window.y.output * window.y.input + window.y.origin(y)) * window.x.input;
    const Range rows = window.y.taps_inside(y);
    for (int64_t x = pixel % window.x.output; x < window.x.output && pixel < pixels.end; ++x, ++pixel) {
      visit(top + window.x.origin(x), rows, window.x.taps_inside(x));
    }
  }
}

// Copies what each window sees into a row of unsigned bytes, with the zero point for the padding.
void gather_patches(const QuantizedProduct op, const uint8_t* input, int64_t group, Range pixels,
                    uint8_t* patches) {
  const Window& window = op.window;
  const int64_t stride = op.groups * op.channels;
  const uint8_t* end = input + window.images * window.y.input * window.x.input * stride;
  const int64_t length = round_up(op.depth(), 4);
  const bool adjacent = op.groups == 1 && window.x.dilation == 1;
  const auto padding = static_cast<uint8_t>(static_cast<int>(op.input.zero_point));
  uint8_t* patch = patches;
  for_each_window(window, pixels, [&](int64_t corner, Range rows, Range columns) HWY_ATTR {
    const int64_t run = adjacent ? columns.size() : 1;
    const bool padded = rows.size() * columns.size() < window.taps();
    if (padded) std::memset(patch, padding, length);
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      for (int64_t x = columns.begin; x < columns.end; x += run) {
        const int64_t pixel = corner + y * window.y.dilation * window.x.input + x * window.x.dilation;
        const uint8_t* from = input + pixel * stride + group * op.channels;
        // A copy that runs over its end would overwrite the padding.
        copy_run(from, run * op.channels, padded ? from : end, patch + (y * window.x.taps + x) * op.channels);
      }
    }
    patch += length;
  });
  if (!op.input.is_signed()) return;
  for (uint8_t* byte = patches; byte < patch; ++byte) *byte ^= 0x80;
}

int32_t sum_of(const uint8_t* quantized, int64_t count) {
  int32_t sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += quantized[i];
  return sum;
}

// Float results get their epilogue later, in finish_floats.
HWY_INLINE void store_result(const QuantizedProduct& op, const QuantizedOperands& at, IntVector sum,
                             int64_t pixel, int64_t filter, int64_t count) {
  const int64_t offset = pixel * op.groups * op.filters + filter;
  const Vector value = hn::ConvertTo(kFloats, sum);
  if (op.result == QuantizedProduct::Result::kQuantized) {
    const Vector steps = hn::Mul(value, load(at.epilogue.scale + filter, count));
    store_quantized(round_and_offset(steps, op.output), static_cast<uint8_t*>(at.output) + offset, count);
  } else {
    const bool floats = op.result == QuantizedProduct::Result::kFloats;
    store(floats ? value : hn::BitCast(kFloats, sum), static_cast<float*>(at.output) + offset, count);
  }
}

void finish_floats(const QuantizedProduct& op, const QuantizedOperands& at, Range pixels, int64_t filter,
                   int64_t count) {
  if (op.result != QuantizedProduct::Result::kFloats) return;
  const int64_t stride = op.groups * op.filters;
  const int64_t corner = pixels.begin * stride + filter;
  float* to = static_cast<float*>(at.output) + corner;
  finish({to, stride, to, stride, pixels.size(), count}, at.epilogue.from(corner, filter));
}

// sum (a - za)(w - zw) = sum a w - za sum (w - zw) - zw sum a.
template <class Dot>
void multiply_band(const QuantizedProduct op, const QuantizedOperands at, int64_t group, Range pixels,
                   Range panels) {
  const int64_t quads = divide_up(op.depth(), 4);
  const int64_t width = round_up(op.filters, kLanes);
  const int32_t* packed = static_cast<const int32_t*>(at.packed) + group * (3 + quads) * width;
  const IntVector input_zero =
      hn::Set(kIntegers, static_cast<int32_t>(op.input.zero_point - op.input.lowest));
  gather_patches(op, at.input, group, pixels, at.scratch);
  int32_t patch_sums[kPatchRows];
  for (int64_t row = 0; row < pixels.size(); ++row) {
    patch_sums[row] = op.weights_have_zero_points ? sum_of(at.scratch + row * quads * 4, op.depth()) : 0;
  }

  HWY_ALIGN int32_t sums[kDotRows * kPanelWidth];
  for (int64_t first = panels.begin * kPanelWidth; first < panels.end * kPanelWidth; first += kPanelWidth) {
    const int64_t filters = std::min(kPanelWidth, op.filters - first);
    const int64_t filter = group * op.filters + first;
    for (int64_t top = 0; top < pixels.size(); top += kDotRows) {
      const int64_t rows = std::min<int64_t>(kDotRows, pixels.size() - top);
      multiply_tile_of<Dot>(rows, divide_up(filters, kLanes), at.scratch + top * quads * 4, quads,
                            packed + 3 * width + first * quads, sums);
      for_each_vector(filters, [&](int64_t column, int64_t count) HWY_ATTR {
        const auto header = [&](int row) HWY_ATTR {
          return hn::Load(kIntegers, packed + row * width + first + column);
        };
        const IntVector offset = hn::Sub(header(0), hn::Mul(input_zero, header(1)));
        const IntVector weight_zero = header(2);
        for (int64_t row = 0; row < rows; ++row) {
          IntVector sum = hn::Add(hn::Load(kIntegers, sums + row * kPanelWidth + column), offset);
          sum = hn::Sub(sum, hn::Mul(weight_zero, hn::Set(kIntegers, patch_sums[top + row])));
          store_result(op, at, sum, pixels.begin + top + row, filter + column, count);
        }
      });
    }
    finish_floats(op, at, pixels, filter, filters);
  }
}

void multiply_depthwise(const QuantizedProduct op, const QuantizedOperands at, Range pixels) {
  const Window& window = op.window;
  const int64_t width = round_up(op.groups, kLanes);
  const auto* bias = static_cast<const int32_t*>(at.packed);
  const float* weights = static_cast<const float*>(at.packed) + width;
  int64_t pixel = pixels.begin;
  for_each_window(window, pixels, [&](int64_t corner, Range rows, Range columns) HWY_ATTR {
    for_each_vector(op.groups, [&](int64_t channel, int64_t count) HWY_ATTR {
      Vector sum = hn::Zero(kFloats);
      for (int64_t y = rows.begin; y < rows.end; ++y) {
        for (int64_t x = columns.begin; x < columns.end; ++x) {
          const int64_t from = corner + y * window.y.dilation * window.x.input + x * window.x.dilation;
          sum = hn::MulAdd(load_centered(at.input + from * op.groups + channel, count, op.input),
                           hn::Load(kFloats, weights + (y * window.x.taps + x) * width + channel), sum);
        }
      }
      store_result(op, at, hn::Add(hn::NearestInt(sum), hn::Load(kIntegers, bias + channel)), pixel, channel,
                   count);
    });
    ++pixel;
  });
  finish_floats(op, at, pixels, 0, op.groups);
}

}  // namespace

int64_t quantized_panel_width() { return kPanelWidth; }
int64_t quantized_scratch_bytes(int64_t depth) { return kPatchRows * round_up(depth, 4) + 2 * kPiece; }

void multiply_bands(const QuantizedProduct& op, const QuantizedOperands& at, Range pixels, Range panels) {
  if (op.is_depthwise()) return multiply_depthwise(op, at, pixels);
  auto* multiply = multiply_band<PairsOfShorts>;
#if HWY_TARGET == HWY_AVX3
  if (dot_products().bytes) multiply = multiply_band<Vnni>;
#endif
  for (int64_t first = pixels.begin; first < pixels.end; first += kPatchRows) {
    for (int64_t group = 0; group < op.groups; ++group) {
      multiply(op, at, group, {first, std::min(first + kPatchRows, pixels.end)}, panels);
    }
  }
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

HWY_EXPORT(quantized_panel_width);
HWY_EXPORT(quantized_scratch_bytes);
HWY_EXPORT(multiply_bands);

int64_t QuantizedProduct::panel_width() { return HWY_DYNAMIC_DISPATCH(quantized_panel_width)(); }
int64_t QuantizedProduct::scratch_bytes() const {
  return HWY_DYNAMIC_DISPATCH(quantized_scratch_bytes)(depth());
}

void multiply_quantized(const QuantizedProduct& product, const QuantizedOperands& operands, Range pixels,
                        Range panels) {
  HWY_DYNAMIC_DISPATCH(multiply_bands)(product, operands, pixels, panels);
}

}  // namespace nnferry::kernels
#endif
