// The transforms of integer_winograd.h. Highway includes this file once per target.
#if defined(NNFERRY_KERNELS_INTEGER_TRANSFORMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_INTEGER_TRANSFORMS_INL_H
#undef NNFERRY_KERNELS_INTEGER_TRANSFORMS_INL_H
#else
#define NNFERRY_KERNELS_INTEGER_TRANSFORMS_INL_H
#endif

#include "kernels/integer/integer_formats-inl.h"

#if HWY_TARGET != HWY_SCALAR
HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

constexpr PairFormat::Shorts kShorts;
using ShortVector = hn::Vec<PairFormat::Shorts>;

// The points are 0, 1, -1, 2, -2 and infinity. Bytes grow to at most 100 times their size in both passes.
HWY_INLINE void transform_six_inputs(const ShortVector* d, int64_t step, ShortVector* to) {
  const ShortVector even = hn::Sub(d[4 * step], d[2 * step]);
  const ShortVector odd = hn::Sub(d[3 * step], d[step]);
  const ShortVector even_by_one = hn::Sub(d[4 * step], hn::ShiftLeft<2>(d[2 * step]));
  const ShortVector odd_by_one = hn::Sub(d[3 * step], hn::ShiftLeft<2>(d[step]));
  to[0] = hn::Add(hn::ShiftLeft<2>(hn::Sub(d[0], d[2 * step])), even);
  to[1] = hn::Add(even_by_one, odd_by_one);
  to[2] = hn::Sub(even_by_one, odd_by_one);
  to[3] = hn::Add(even, hn::Add(odd, odd));
  to[4] = hn::Sub(even, hn::Add(odd, odd));
  to[5] = hn::Sub(hn::Sub(d[5 * step], d[3 * step]), hn::ShiftLeft<2>(odd));
}

// Without the usual fractions, so bytes grow to at most 49 times their size.
HWY_INLINE void transform_three_weights(const ShortVector* g, int64_t step, ShortVector* to) {
  const ShortVector even = hn::Add(g[0], g[2 * step]);
  const ShortVector even_by_two = hn::Add(g[0], hn::ShiftLeft<2>(g[2 * step]));
  const ShortVector odd_by_two = hn::Add(g[step], g[step]);
  to[0] = g[0];
  to[1] = hn::Add(even, g[step]);
  to[2] = hn::Sub(even, g[step]);
  to[3] = hn::Add(even_by_two, odd_by_two);
  to[4] = hn::Sub(even_by_two, odd_by_two);
  to[5] = g[2 * step];
}

// With 24 times those fractions: 6, -4, -4, 1, 1 and 24.
HWY_INLINE void transform_six_sums(const IntVector* m, int64_t step, IntVector* to) {
  const IntVector even_by_one = hn::ShiftLeft<2>(hn::Add(m[step], m[2 * step]));
  const IntVector odd_by_one = hn::ShiftLeft<2>(hn::Sub(m[step], m[2 * step]));
  const IntVector even = hn::Add(m[3 * step], m[4 * step]);
  const IntVector odd = hn::Sub(m[3 * step], m[4 * step]);
  to[0] = hn::Sub(hn::Add(hn::Mul(m[0], hn::Set(kIntegers, 6)), even), even_by_one);
  to[1] = hn::Sub(hn::Add(odd, odd), odd_by_one);
  to[2] = hn::Sub(hn::ShiftLeft<2>(even), even_by_one);
  to[3] = hn::Sub(hn::Add(hn::Mul(m[5 * step], hn::Set(kIntegers, 24)), hn::ShiftLeft<3>(odd)), odd_by_one);
}

// Applies a transform to the rows of a square of vectors, and then to its columns. It calls load(row,
// column), and store(column, the results of that column).
template <int kFrom, int kTo, auto kTransform, class Load, class Store>
HWY_INLINE void transform_square(const Load& load, const Store& store) {
  using V = decltype(load(0, 0));
  V halfway[kFrom * kTo];
  for (int row = 0; row < kFrom; ++row) {
    V given[kFrom];
#pragma GCC unroll 6
    for (int column = 0; column < kFrom; ++column) given[column] = load(row, column);
    kTransform(given, 1, halfway + row * kTo);
  }
  for (int column = 0; column < kTo; ++column) {
    V results[kTo];
    kTransform(halfway + column, kTo, results);
    store(column, results);
  }
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
