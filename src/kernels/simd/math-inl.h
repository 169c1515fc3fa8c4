// Elementary functions on vectors, within a few units in the last place and right for NaN and infinities.
// The polynomials are minimax fits. Highway includes this file once per target.
#if defined(NNFERRY_KERNELS_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_MATH_INL_H
#undef NNFERRY_KERNELS_MATH_INL_H
#else
#define NNFERRY_KERNELS_MATH_INL_H
#endif

#include <limits>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE::math {

constexpr hn::RebindToSigned<Floats> kIntegers;
constexpr float kInfinity = std::numeric_limits<float>::infinity();
// ln 2 in two parts; the first is so short that its product with an exponent is exact.
constexpr float kLn2High = 0.693359375F;
constexpr float kLn2Low = -2.12194440e-4F;

HWY_INLINE Vector splat(float value) { return hn::Set(kFloats, value); }

HWY_INLINE Vector at_least(Vector x, float low) { return raised_to(x, splat(low)); }
HWY_INLINE Vector at_most(Vector x, float high) { return lowered_to(x, splat(high)); }

// The highest coefficient comes first.
template <class... Rest>
HWY_INLINE Vector polynomial(Vector x, float first, Rest... rest) {
  Vector sum = splat(first);
  ((sum = hn::MulAdd(sum, x, splat(rest))), ...);
  return sum;
}

// For whole `n` from -126 to 127.
HWY_INLINE Vector power_of_two(Vector n) {
  constexpr float kBiasInLowestBits = 0x1p23F + 127;
  return hn::BitCast(kFloats,
                     hn::ShiftLeft<23>(hn::BitCast(kIntegers, hn::Add(n, splat(kBiasInLowestBits)))));
}

// exp(x) = (1 + excess) * 2^exponent.
struct ExpParts {
  Vector excess;
  Vector exponent;
};

HWY_INLINE ExpParts exp_parts(Vector x) {
  const Vector rounder = splat(0x1.8p23F);
  const Vector n = hn::Sub(hn::MulAdd(x, splat(1.44269504F), rounder), rounder);
  const Vector r = hn::NegMulAdd(n, splat(kLn2Low), hn::NegMulAdd(n, splat(kLn2High), x));
  const Vector higher = polynomial(r, 0.00139464512F, 0.00836658936F, 0.0416662821F, 0.16666543F, 0.5F);
  return {hn::MulAdd(hn::Mul(r, r), higher, r), n};
}

HWY_INLINE Vector exp(Vector x) {
  const ExpParts parts = exp_parts(at_most(at_least(x, -105), 89));
  const Vector mantissa = hn::Add(parts.excess, splat(1));
#if HWY_TARGET == HWY_AVX3
  return Vector{_mm512_scalef_ps(mantissa.raw, parts.exponent.raw)};
#else
  // Splitting the power of two into two factors lets the result become subnormal or infinite.
  const Vector most = hn::Min(hn::Max(parts.exponent, splat(-100)), splat(100));
  return hn::Mul(hn::Mul(mantissa, power_of_two(most)), power_of_two(hn::Sub(parts.exponent, most)));
#endif
}

// exp(x) - 1, for x up to 88.
HWY_INLINE Vector expm1(Vector x) {
  const ExpParts parts = exp_parts(at_least(x, -20));
  const Vector scale = power_of_two(parts.exponent);
  return hn::MulAdd(parts.excess, scale, hn::Sub(scale, splat(1)));
}

HWY_INLINE Vector log(Vector x) {
  const auto subnormal = hn::Lt(x, splat(std::numeric_limits<float>::min()));
  const auto bits = hn::BitCast(kIntegers, hn::IfThenElse(subnormal, hn::Mul(x, splat(0x1p24F)), x));
  // x = m * 2^n with m within a factor of sqrt(2) of 1, and log(m) = 2 atanh(s).
  const auto exponent = hn::ShiftRight<23>(hn::Sub(bits, hn::BitCast(kIntegers, splat(0.70710678F))));
  const Vector m = hn::BitCast(kFloats, hn::Sub(bits, hn::ShiftLeft<23>(exponent)));
  const Vector n = hn::Sub(hn::ConvertTo(kFloats, exponent), hn::IfThenElseZero(subnormal, splat(24)));
  const Vector s = hn::Div(hn::Sub(m, splat(1)), hn::Add(m, splat(1)));
  const Vector series = polynomial(hn::Mul(s, s), 0.298746044F, 0.399774431F, 0.666667771F, 2.0F);
  Vector y = hn::MulAdd(n, splat(kLn2High), hn::MulAdd(s, series, hn::Mul(n, splat(kLn2Low))));
  y = hn::IfThenElse(hn::Lt(x, splat(kInfinity)), y, x);
  y = hn::IfThenElse(hn::Eq(x, splat(0)), splat(-kInfinity), y);
  return hn::IfThenElse(hn::Lt(x, splat(0)), splat(std::numeric_limits<float>::quiet_NaN()), y);
}

HWY_INLINE Vector tanh(Vector x) {
  const Vector size = at_most(hn::Abs(x), 10);
  const Vector excess = expm1(hn::Add(size, size));
  return hn::CopySign(hn::Div(excess, hn::Add(excess, splat(2))), x);
}

HWY_INLINE Vector erf(Vector x) {
  const Vector size = at_most(hn::Abs(x), 4);
  const Vector near =
      hn::Mul(size, polynomial(hn::Mul(size, size), 7.85385327e-05F, -0.000801019118F, 0.00518832741F,
                               -0.0268538118F, 0.112835851F, -0.376126258F, 1.12837917F));
  const Vector log_erfc = polynomial(size, 0.000185576001F, -0.00293962631F, 0.0218053923F, -0.103037519F,
                                     -0.638225508F, -1.12704014F, -0.000353695683F);
  return hn::CopySign(hn::IfThenElse(hn::Lt(size, splat(1)), near, hn::Neg(expm1(log_erfc))), x);
}

// Up to this size, three parts of pi / 2 reduce an angle accurately, given fused multiply-adds.
constexpr float kLargestAngle = HWY_NATIVE_FMA ? 1e5F : 0;

// sin(x + quarters * pi / 2).
HWY_INLINE Vector sine(Vector x, int quarters) {
  const Vector rounder = splat(0x1.8p23F);
  const Vector rounded = hn::MulAdd(x, splat(0.636619772F), rounder);
  const Vector n = hn::Sub(rounded, rounder);
  Vector r = x;
  for (const float part : {0x1.921fb6p0F, -0x1.777a5cp-25F, -0x1.ee59dap-50F})
    r = hn::NegMulAdd(n, splat(part), r);
  const Vector square = hn::Mul(r, r);
  const Vector odd =
      hn::Mul(r, polynomial(square, 2.72371e-6F, -1.9839990e-4F, 8.3333317e-3F, -0.16666667F, 1.0F));
  const Vector even = polynomial(square, 2.43904e-5F, -1.3886764e-3F, 4.1666623e-2F, -0.5F, 1.0F);
  const auto quadrant = hn::Add(hn::BitCast(kIntegers, rounded), hn::Set(kIntegers, quarters));
  const auto is_set = [&](int bit) HWY_ATTR {
    return hn::RebindMask(kFloats, hn::TestBit(quadrant, hn::Set(kIntegers, bit)));
  };
  const Vector y = hn::IfThenElse(is_set(1), even, odd);
  return hn::IfThenElse(is_set(2), hn::Neg(y), y);
}

// 1 + exp(x), which is infinite from 88.4 on.
HWY_INLINE Vector one_plus_exp(Vector x) {
  const ExpParts parts = exp_parts(at_most(at_least(x, -20), 89));
  return hn::MulAdd(hn::Add(parts.excess, splat(1)), power_of_two(parts.exponent), splat(1));
}

// Subnormal results may become zero.
HWY_INLINE Vector sigmoid(Vector x) { return hn::Div(splat(1), one_plus_exp(hn::Neg(x))); }

HWY_INLINE Vector silu(Vector x) { return hn::Div(x, one_plus_exp(hn::Neg(x))); }

// Adding this leaves the biased exponent of the nearest power of two in the lowest bits.
constexpr float kExponentRounder = 0x1.8p23F + 127;
// Of 2^x for x within 1/2 of zero.
constexpr float kExp2Coefficients[] = {1.3264727e-3F, 9.671513e-3F, 5.550733e-2F,
                                       0.24022242F,   0.69314698F,  1.0F};

// exp(-x^2 / 2). Subnormal results are zero.
HWY_INLINE Vector bell(Vector x) {
  const Vector factor = splat(-0.72134752F);
  const Vector square = at_most(hn::Mul(x, x), 176);
  const Vector rounded = hn::MulAdd(square, factor, splat(kExponentRounder));
  const Vector rest = hn::MulAdd(square, factor, hn::Sub(splat(kExponentRounder), rounded));
  Vector mantissa = splat(kExp2Coefficients[0]);
  for (int i = 1; i < 6; ++i) mantissa = hn::MulAdd(mantissa, rest, splat(kExp2Coefficients[i]));
  return hn::Mul(mantissa, hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kIntegers, rounded))));
}

// x times the normal distribution function, whose tail is a smooth factor times exp(-x^2 / 2).
HWY_INLINE Vector gelu(Vector x) {
  const Vector t = hn::Div(splat(4), hn::Add(hn::Abs(x), splat(4)));
  const Vector factor = polynomial(t, 0.024649589F, -0.14753937F, 0.285113382F, -0.193027006F, 0.1928107F,
                                   0.0368093003F, 0.102731953F, 0.0986627632F, 0.0997886556F);
  const Vector tail = hn::Mul(factor, hn::Mul(t, bell(x)));
  return hn::Mul(x, hn::IfThenElse(hn::Lt(x, splat(0)), tail, hn::Sub(splat(1), tail)));
}

// Within 2e-4, in a third of the time.
HWY_INLINE Vector rough_gelu(Vector x) {
  const Vector near = at_most(at_least(x, -4), 4);
  const Vector slope =
      polynomial(hn::Mul(near, near), -1.08736282e-09F, 9.32280646e-08F, -3.44697315e-06F, 7.30771098e-05F,
                 -0.00100144402F, 0.00951870732F, -0.0659769928F, 0.398771227F);
  return hn::Mul(x, at_most(at_least(hn::MulAdd(near, slope, splat(0.5F)), 0), 1));
}

// x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 x^3))).
HWY_INLINE Vector gelu_tanh(Vector x) {
  constexpr float kScale = -2 * 0.797884561F;
  const Vector power = hn::Mul(x, polynomial(hn::Mul(x, x), kScale * 0.044715F, kScale));
  return hn::Div(x, one_plus_exp(power));
}

HWY_INLINE Vector hard_sigmoid(Vector x, float alpha, float beta) {
  return at_most(at_least(hn::Add(hn::Mul(x, splat(alpha)), splat(beta)), 0), 1);
}

}  // namespace nnferry::kernels::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
