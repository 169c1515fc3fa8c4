// Vectors of one-byte codes. Highway includes this file once per target.
#if defined(NNFERRY_KERNELS_CODES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_CODES_INL_H
#undef NNFERRY_KERNELS_CODES_INL_H
#else
#define NNFERRY_KERNELS_CODES_INL_H
#endif

#include <algorithm>

#include "kernels/quant/codes.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

using math::kIntegers;
using math::splat;
using IntVector = hn::Vec<decltype(kIntegers)>;
constexpr hn::Rebind<uint8_t, Floats> kCodes;

HWY_INLINE hn::Vec<decltype(kCodes)> load_bytes(const uint8_t* from, int64_t count) {
  if (count == kLanes) return hn::LoadU(kCodes, from);
#if HWY_TARGET == HWY_AVX3
  return hn::MaskedLoad(hn::FirstN(kCodes, count), kCodes, from);
#else
  uint8_t lanes[kLanes] = {};
  std::copy_n(from, count, lanes);
  return hn::LoadU(kCodes, lanes);
#endif
}

// Each code less the zero point.
HWY_INLINE Vector load_centered(const uint8_t* from, int64_t count, const Coding& coding) {
  const IntVector bytes = hn::PromoteTo(kIntegers, load_bytes(from, count));
  const IntVector above_lowest = hn::Xor(bytes, hn::Set(kIntegers, coding.is_signed() ? 0x80 : 0));
  return hn::Add(hn::ConvertTo(kFloats, above_lowest), splat(coding.lowest - coding.zero_point));
}

HWY_INLINE Vector saturated(Vector code, const Coding& coding) {
  const Vector lowest = splat(coding.lowest);
  return hn::Min(hn::IfThenElse(hn::Gt(code, lowest), code, lowest), splat(coding.highest));
}

// The code that is nearest to so many steps from the zero point.
HWY_INLINE Vector code_at(Vector steps, const Coding& coding) {
  return saturated(hn::Add(hn::Round(steps), splat(coding.zero_point)), coding);
}

HWY_INLINE void store_codes(Vector codes, uint8_t* to, int64_t count) {
  const IntVector integers = hn::NearestInt(codes);
#if HWY_TARGET == HWY_AVX3
  _mm_mask_storeu_epi8(to, (1U << count) - 1, _mm512_cvtepi32_epi8(integers.raw));
#else
  const auto bytes = hn::DemoteTo(kCodes, hn::And(integers, hn::Set(kIntegers, 0xFF)));
  if (count == kLanes) return hn::StoreU(bytes, kCodes, to);
  uint8_t lanes[kLanes];
  hn::StoreU(bytes, kCodes, lanes);
  std::copy_n(lanes, count, to);
#endif
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
