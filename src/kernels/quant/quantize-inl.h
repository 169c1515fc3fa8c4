// Loading and storing vectors of int8 or uint8. Highway includes this file once per target.
#if defined(NNFERRY_KERNELS_QUANTIZE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_QUANTIZE_INL_H
#undef NNFERRY_KERNELS_QUANTIZE_INL_H
#else
#define NNFERRY_KERNELS_QUANTIZE_INL_H
#endif

#include <algorithm>

#include "kernels/quant/quantize.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

using math::kIntegers;
using math::splat;
using IntVector = hn::Vec<decltype(kIntegers)>;
constexpr hn::Rebind<uint8_t, Floats> kByteLanes;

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

// Loads quantized - zero_point as floats.
HWY_INLINE Vector load_centered(const uint8_t* from, int64_t count, const QuantParams& params) {
  const IntVector bytes = hn::PromoteTo(kIntegers, load_bytes(from, count));
  const IntVector above_lowest = hn::Xor(bytes, hn::Set(kIntegers, params.is_signed() ? 0x80 : 0));
  return hn::Add(hn::ConvertTo(kFloats, above_lowest), splat(params.lowest - params.zero_point));
}

HWY_INLINE Vector saturated(Vector quantized, const QuantParams& params) {
  const Vector lowest = splat(params.lowest);
  return hn::Min(hn::IfThenElse(hn::Gt(quantized, lowest), quantized, lowest), splat(params.highest));
}

// round(steps) + zero_point, saturated. `steps` is a value divided by its scale.
HWY_INLINE Vector round_and_offset(Vector steps, const QuantParams& params) {
  return saturated(hn::Add(hn::Round(steps), splat(params.zero_point)), params);
}

HWY_INLINE void store_quantized(Vector quantized, uint8_t* to, int64_t count) {
  const IntVector integers = hn::NearestInt(quantized);
#if HWY_TARGET == HWY_AVX3
  _mm_mask_storeu_epi8(to, (1U << count) - 1, _mm512_cvtepi32_epi8(integers.raw));
#else
  const auto bytes = hn::DemoteTo(kByteLanes, hn::And(integers, hn::Set(kIntegers, 0xFF)));
  if (count == kLanes) return hn::StoreU(bytes, kByteLanes, to);
  uint8_t lanes[kLanes];
  hn::StoreU(bytes, kByteLanes, lanes);
  std::copy_n(lanes, count, to);
#endif
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
