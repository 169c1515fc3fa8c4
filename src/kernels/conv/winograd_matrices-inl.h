// The one-dimensional transforms of Winograd's method. Highway includes this file once per target.
#if defined(NNFERRY_KERNELS_WINOGRAD_MATRICES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_WINOGRAD_MATRICES_INL_H
#undef NNFERRY_KERNELS_WINOGRAD_MATRICES_INL_H
#else
#define NNFERRY_KERNELS_WINOGRAD_MATRICES_INL_H
#endif

#include <bit>
#include <cstdint>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

// Magnitudes are compared by their bits, which order NaN above infinity.
constexpr hn::RebindToSigned<Floats> kBits;
using Magnitudes = hn::Vec<decltype(kBits)>;
// With inputs and weights below this, no transform or sum overflows.
constexpr auto kLargest = std::bit_cast<int32_t>(1e12F);
HWY_INLINE Magnitudes magnitudes(Vector x) { return hn::BitCast(kBits, hn::Abs(x)); }
HWY_INLINE int32_t largest(Magnitudes x) { return hn::GetLane(hn::MaxOfLanes(kBits, x)); }

HWY_INLINE Vector times(float factor, Vector x) { return hn::Mul(hn::Set(kFloats, factor), x); }
HWY_INLINE Vector plus_times(Vector sum, float factor, Vector x) {
  return hn::MulAdd(hn::Set(kFloats, factor), x, sum);
}

// Each computes kSide outputs from kSpan inputs, with kSpan multiplications.
template <int kSide, int kStride>
struct Transforms;

// Interpolates at 0, 1, -1 and infinity.
template <>
struct Transforms<2, 1> {
  static constexpr int kSpan = 4;

  static HWY_INLINE void of_inputs(const Vector* d, Vector* to) {
    to[0] = hn::Sub(d[0], d[2]);
    to[1] = hn::Add(d[1], d[2]);
    to[2] = hn::Sub(d[2], d[1]);
    to[3] = hn::Sub(d[3], d[1]);
  }

  static HWY_INLINE void of_weights(const Vector* g, Vector* to) {
    const Vector even = hn::Add(g[0], g[2]);
    to[0] = g[0];
    to[1] = times(0.5F, hn::Add(even, g[1]));
    to[2] = times(0.5F, hn::Sub(even, g[1]));
    to[3] = g[2];
  }

  static HWY_INLINE void of_products(const Vector* m, Vector* to) {
    to[0] = hn::Add(hn::Add(m[1], m[2]), m[0]);
    to[1] = hn::Add(hn::Sub(m[1], m[2]), m[3]);
  }
};

// With stride 2, the outer taps read only even inputs and share a product. The middle tap reads the odd ones.
template <>
struct Transforms<2, 2> {
  static constexpr int kSpan = 5;

  static HWY_INLINE void of_inputs(const Vector* d, Vector* to) {
    to[0] = hn::Sub(d[0], d[2]);
    to[1] = d[1];
    to[2] = d[2];
    to[3] = d[3];
    to[4] = hn::Sub(d[4], d[2]);
  }

  static HWY_INLINE void of_weights(const Vector* g, Vector* to) {
    to[0] = g[0];
    to[1] = g[1];
    to[2] = hn::Add(g[0], g[2]);
    to[3] = g[1];
    to[4] = g[2];
  }

  static HWY_INLINE void of_products(const Vector* m, Vector* to) {
    to[0] = hn::Add(hn::Add(m[0], m[2]), m[1]);
    to[1] = hn::Add(hn::Add(m[4], m[2]), m[3]);
  }
};

// Interpolates at 0, a, -a, b, -b and infinity. These points lose fewer digits than the customary 1 and 2.
template <>
struct Transforms<4, 1> {
  static constexpr int kSpan = 6;
  static constexpr float kA = 0.625F;
  static constexpr float kB = 1.5F;
  static constexpr float kA2 = kA * kA;
  static constexpr float kB2 = kB * kB;

  static HWY_INLINE void of_inputs(const Vector* d, Vector* to) {
    const Vector even_a = plus_times(d[4], -kB2, d[2]);
    const Vector odd_a = plus_times(d[3], -kB2, d[1]);
    const Vector even_b = plus_times(d[4], -kA2, d[2]);
    const Vector odd_b = plus_times(d[3], -kA2, d[1]);
    to[0] = plus_times(plus_times(d[4], -(kA2 + kB2), d[2]), kA2 * kB2, d[0]);
    to[1] = plus_times(even_a, kA, odd_a);
    to[2] = plus_times(even_a, -kA, odd_a);
    to[3] = plus_times(even_b, kB, odd_b);
    to[4] = plus_times(even_b, -kB, odd_b);
    to[5] = plus_times(plus_times(d[5], -(kA2 + kB2), d[3]), kA2 * kB2, d[1]);
  }

  static HWY_INLINE void of_weights(const Vector* g, Vector* to) {
    constexpr float kShareA = 1 / (2 * kA2 * (kA2 - kB2));
    constexpr float kShareB = 1 / (2 * kB2 * (kB2 - kA2));
    const Vector even_a = plus_times(g[0], kA2, g[2]);
    const Vector even_b = plus_times(g[0], kB2, g[2]);
    to[0] = times(1 / (kA2 * kB2), g[0]);
    to[1] = times(kShareA, plus_times(even_a, kA, g[1]));
    to[2] = times(kShareA, plus_times(even_a, -kA, g[1]));
    to[3] = times(kShareB, plus_times(even_b, kB, g[1]));
    to[4] = times(kShareB, plus_times(even_b, -kB, g[1]));
    to[5] = g[2];
  }

  static HWY_INLINE void of_products(const Vector* m, Vector* to) {
    const Vector even_a = hn::Add(m[1], m[2]);
    const Vector odd_a = hn::Sub(m[1], m[2]);
    const Vector even_b = hn::Add(m[3], m[4]);
    const Vector odd_b = hn::Sub(m[3], m[4]);
    to[0] = hn::Add(hn::Add(even_a, even_b), m[0]);
    to[1] = plus_times(times(kB, odd_b), kA, odd_a);
    to[2] = plus_times(times(kB2, even_b), kA2, even_a);
    to[3] = plus_times(plus_times(m[5], kB2 * kB, odd_b), kA2 * kA, odd_a);
  }
};

// Transforms the columns and then the rows of a square of kFrom by kFrom vectors, which `square` reads, into
// one of kTo by kTo, which it writes.
template <int kFrom, int kTo, void (*kTransform)(const Vector*, Vector*), class Square>
HWY_INLINE void transform_square(Square& square) {
  Vector columns[kFrom][kTo];
#pragma GCC unroll 6
  for (int x = 0; x < kFrom; ++x) {
    Vector column[kFrom];
#pragma GCC unroll 6
    for (int y = 0; y < kFrom; ++y) column[y] = square.read(y * kFrom + x);
    kTransform(column, columns[x]);
  }
#pragma GCC unroll 6
  for (int y = 0; y < kTo; ++y) {
    Vector row[kFrom];
    Vector result[kTo];
#pragma GCC unroll 6
    for (int x = 0; x < kFrom; ++x) row[x] = columns[x][y];
    kTransform(row, result);
#pragma GCC unroll 6
    for (int x = 0; x < kTo; ++x) square.write(y * kTo + x, result[x]);
  }
}

// A square whose vectors are evenly spaced, row by row.
struct StridedSquare {
  const float* from;
  int64_t from_stride;
  float* to;
  int64_t to_stride;

  HWY_INLINE Vector read(int index) const { return hn::LoadU(kFloats, from + index * from_stride); }
  HWY_INLINE void write(int index, Vector value) const { hn::StoreU(value, kFloats, to + index * to_stride); }
};

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
