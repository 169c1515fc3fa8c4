// The processor's bfloat16 instructions, only for dot_products().bfloat16. Highway's targets do not include
// them, so they are written in assembly. Highway includes this file once per target.
#if defined(NNFERRY_KERNELS_BFLOAT16_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_BFLOAT16_INL_H
#undef NNFERRY_KERNELS_BFLOAT16_INL_H
#else
#define NNFERRY_KERNELS_BFLOAT16_INL_H
#endif

#include <algorithm>
#include <cstring>

#include "kernels/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3
// A word is two bfloat16 numbers of adjacent channels, and sums are float32.
struct Bfloat16Format : FloatFormat {
  static HWY_INLINE Vector add(Vector sum, Vector input, Vector weights) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(input.raw), "v"(weights.raw));
    return sum;
  }
};

// The numbers of `first` and then those of `second`, rounded to nearest even.
HWY_INLINE Vector round_to_bfloat16(Vector first, Vector second) {
  Vector both;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both.raw) : "v"(first.raw), "v"(second.raw));
  return both;
}

// Word i holds lane i of `even` and of `odd`: two rows of weights as Bfloat16Format reads them.
HWY_INLINE Vector pair_in_bfloat16(Vector even, Vector odd) {
  const hn::Repartition<uint16_t, Floats> halves;
  const auto places = hn::Iota(halves, 0);
  const auto order = hn::Or(hn::ShiftRight<1>(places), hn::ShiftLeft<4>(hn::And(places, hn::Set(halves, 1))));
  const __m512i both = _mm512_castps_si512(round_to_bfloat16(even, odd).raw);
  return Vector{_mm512_castsi512_ps(_mm512_permutexvar_epi16(order.raw, both))};
}

// The same for `count` rows of whole vectors. `pairs` may be `rows`.
inline void pair_rows_in_bfloat16(const float* rows, int64_t count, int64_t width, float* pairs) {
  for (int64_t row = 0; row < count; row += 2, rows += 2 * width, pairs += width) {
    for (int64_t column = 0; column < width; column += kLanes) {
      const Vector odd = row + 1 < count ? load(rows + width + column, kLanes) : hn::Zero(kFloats);
      store(pair_in_bfloat16(load(rows + column, kLanes), odd), pairs + column, kLanes);
    }
  }
}

// Writes `count` numbers, and may overwrite a vector after them. If `count` is odd, the next number is zero.
HWY_INLINE void store_as_bfloat16(const float* from, int64_t count, uint16_t* to) {
  int64_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    const Vector both = round_to_bfloat16(load(from + i, kLanes), load(from + i + kLanes, kLanes));
    _mm512_storeu_ps(to + i, both.raw);
  }
  if (i == count) return;
  const uint32_t mask = (1U << (count - i)) - 1;
  const Vector first{_mm512_maskz_loadu_ps(mask, from + i)};
  if (count - i < kLanes)
    return _mm256_storeu_ps(reinterpret_cast<float*>(to + i),
                            _mm512_castps512_ps256(round_to_bfloat16(first, first).raw));
  const Vector second{_mm512_maskz_loadu_ps(mask >> kLanes, from + i + kLanes)};
  _mm512_storeu_ps(to + i, round_to_bfloat16(first, second).raw);
}
#endif

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
