// Loading and storing vectors of int8 or uint8. Highway includes this file once per target.
#if defined(NNFERRY_KERNELS_QUANTIZE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_QUANTIZE_INL_H
#undef NNFERRY_KERNELS_QUANTIZE_INL_H
#else
#define NNFERRY_KERNELS_QUANTIZE_INL_H
#endif

#include <algorithm>
#include <cmath>

#include "kernels/quant/quantize.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

using math::kIntegers;
using math::splat;
using IntVector = hn::Vec<decltype(kIntegers)>;
constexpr hn::Rebind<uint8_t, Floats> kByteLanes;  // as many as a vector has floats
constexpr hn::ScalableTag<uint8_t> kBytes;
constexpr int64_t kBytesInVector = hn::MaxLanes(kBytes);
// Flipping it turns an int8 into the uint8 that is 128 larger, and back.
constexpr uint8_t kSignBit = 0x80;

HWY_INLINE hn::Vec<decltype(kByteLanes)> load_bytes(const uint8_t* from, int64_t count) {
  if (count == kLanes) return hn::LoadU(kByteLanes, from);
#if HWY_TARGET == HWY_AVX3
  return hn::MaskedLoad(hn::FirstN(kByteLanes, count), kByteLanes, from);
#else
  uint8_t lanes[kLanes] = {};
  std::copy_n(from, count, lanes);
  return hn::LoadU(kByteLanes, lanes);
#endif
}

HWY_INLINE Vector load_quantized(const uint8_t* from, int64_t count, bool is_signed) {
  const auto bytes = load_bytes(from, count);
  const hn::RebindToSigned<decltype(kByteLanes)> signed_bytes;
  return hn::ConvertTo(kFloats, is_signed ? hn::PromoteTo(kIntegers, hn::BitCast(signed_bytes, bytes))
                                          : hn::PromoteTo(kIntegers, bytes));
}

// Loads quantized - zero_point.
HWY_INLINE Vector load_centered(const uint8_t* from, int64_t count, const QuantParams& params) {
  return hn::Sub(load_quantized(from, count, params.is_signed()), splat(params.zero_point));
}

HWY_INLINE Vector load_dequantized(const uint8_t* from, int64_t count, const QuantParams& params) {
  return hn::Mul(load_centered(from, count, params), splat(params.scale));
}

// NaN becomes `low`.
HWY_INLINE Vector clamped(Vector x, Vector low, Vector high) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  return hn::Min(hn::Max(x, low), high);
#else
  return hn::Min(hn::IfThenElse(hn::Gt(x, low), x, low), high);
#endif
}

HWY_INLINE Vector saturated(Vector quantized, const QuantParams& params) {
  return clamped(quantized, splat(params.lowest), splat(params.highest));
}

// round(steps) + zero_point, saturated. `steps` is a value divided by its scale.
HWY_INLINE Vector round_and_offset(Vector steps, const QuantParams& params) {
  return saturated(hn::Add(hn::Round(steps), splat(params.zero_point)), params);
}

// Adding this to a small float rounds it to the nearest even integer, whose low byte is that of the sum.
constexpr float kRounder = 0x1.8p23F;

HWY_INLINE IntVector rounded_bits(Vector x) { return hn::BitCast(kIntegers, hn::Add(x, splat(kRounder))); }

HWY_INLINE hn::Vec<decltype(kByteLanes)> low_bytes(IntVector integers) {
#if HWY_TARGET == HWY_AVX2
  // TruncateTo permutes a whole vector, which is slower than taking its upper half.
  const __m256i in_halves = _mm256_shuffle_epi8(integers.raw, _mm256_set1_epi32(0x0C080400));
  return {_mm_unpacklo_epi32(_mm256_castsi256_si128(in_halves), _mm256_extracti128_si256(in_halves, 1))};
#else
  return hn::TruncateTo(kByteLanes, hn::BitCast(hn::RebindToUnsigned<Floats>(), integers));
#endif
}

HWY_INLINE void store_low_bytes(IntVector integers, uint8_t* to, int64_t count) {
#if HWY_TARGET == HWY_AVX3
  const __m128i bytes = _mm512_cvtepi32_epi8(integers.raw);
  if (count == kLanes) return _mm_storeu_si128(reinterpret_cast<__m128i*>(to), bytes);
  _mm_mask_storeu_epi8(to, (1U << count) - 1, bytes);
#else
  const auto bytes = low_bytes(integers);
  if (count == kLanes) return hn::StoreU(bytes, kByteLanes, to);
  uint8_t lanes[kLanes];
  hn::StoreU(bytes, kByteLanes, lanes);
  std::copy_n(lanes, count, to);
#endif
}

HWY_INLINE void store_quantized(Vector quantized, uint8_t* to, int64_t count) {
  store_low_bytes(rounded_bits(quantized), to, count);
}

HWY_INLINE void quantize_run(const float* values, int64_t size, const QuantParams params,
                             uint8_t* quantized) {
  const Vector low = splat(params.lowest - params.zero_point);
  const Vector high = splat(params.highest - params.zero_point);
  const IntVector zero_point = hn::Set(kIntegers, static_cast<int32_t>(params.zero_point));
  for_each_vector(size, [&](int64_t at, int64_t count) HWY_ATTR {
    const Vector steps = clamped(hn::Div(load(values + at, count), splat(params.scale)), low, high);
    store_low_bytes(hn::Add(rounded_bits(steps), zero_point), quantized + at, count);
  });
}

// Rounds once on every instruction set.
HWY_INLINE Vector fused(Vector x, float factor, Vector addend) {
#if !HWY_NATIVE_FMA
  float xs[kLanes], sums[kLanes];
  hn::StoreU(x, kFloats, xs);
  hn::StoreU(addend, kFloats, sums);
  for (int64_t i = 0; i < kLanes; ++i) sums[i] = std::fma(xs[i], factor, sums[i]);
  return hn::LoadU(kFloats, sums);
#else
  return hn::MulAdd(x, splat(factor), addend);
#endif
}

// A QuantizedBinary with its scales combined. It takes quantized values, and gives the result's in low bytes.
class Combiner {
 public:
  Combiner() = default;
  explicit Combiner(const QuantizedBinary& pair)
      : a_ratio_(pair.a.scale / pair.output.scale),
        b_ratio_(pair.b.scale / pair.output.scale),
        product_ratio_(pair.a.scale * pair.b.scale / pair.output.scale),
        a_zero_point_(pair.a.zero_point),
        b_zero_point_(pair.b.zero_point),
        before_(pair.adds_zero_point_first ? pair.output.zero_point : 0),
        after_(static_cast<int32_t>(pair.output.zero_point - before_)),
        sum_offset_(before_ - (a_ratio_ * a_zero_point_ + b_ratio_ * b_zero_point_)),
        low_(pair.output.lowest - static_cast<float>(after_)),
        high_(pair.output.highest - static_cast<float>(after_)) {}

  HWY_INLINE IntVector sum(Vector a, Vector b) const { return rounded(unrounded_sum(a, b)); }
  // What is then rounded, moved by `zero_point` and saturated.
  HWY_INLINE Vector unrounded_sum(Vector a, Vector b) const {
    return fused(a, a_ratio_, fused(b, b_ratio_, splat(sum_offset_)));
  }
  int32_t zero_point() const { return after_; }

  HWY_INLINE IntVector product(Vector a, Vector b) const {
    const Vector exact = hn::Mul(hn::Sub(a, splat(a_zero_point_)), hn::Sub(b, splat(b_zero_point_)));
    return rounded(hn::Add(hn::Mul(exact, splat(product_ratio_)), splat(before_)));
  }

 private:
  HWY_INLINE IntVector rounded(Vector x) const {
    return hn::Add(rounded_bits(clamped(x, splat(low_), splat(high_))), hn::Set(kIntegers, after_));
  }

  float a_ratio_ = 0;
  float b_ratio_ = 0;
  float product_ratio_ = 0;
  float a_zero_point_ = 0;
  float b_zero_point_ = 0;
  float before_ = 0;  // the output's zero point is added before rounding, or after it
  int32_t after_ = 0;
  float sum_offset_ = 0;
  float low_ = 0;
  float high_ = 0;
};

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
