#pragma once

// What the decompositions of element-wise operators and reductions share.

#include <limits>

#include "opset/rules.h"

namespace nnferry::opset {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline Term negation(Term x) { return x.apply("Not"); }
inline Term both(Term a, Term b) { return a.apply("And", {b}); }
inline Term either(Term a, Term b) { return a.apply("Or", {b}); }

// True unless `x` is NaN, the only value that is neither below infinity nor above zero.
inline Term is_number(Term x) { return either(x<kInfinity, x> 0); }

inline Term clipped(Term x, double low, double high) { return x.apply("Clip", {x.like(low), x.like(high)}); }
inline Term made_finite(Term x) { return x.apply("Clip"); }
inline Term times(Term x, double factor) { return factor == 1 ? x : x * factor; }

// Casts a 16-bit or 8-bit float to float32, so that a formula of several nodes is rounded only once.
inline Term widened(Term x) {
  return is_float(x.dtype()) && bit_width(x.dtype()) < 32 ? x.cast(DType::kFloat) : x;
}

// Casts an integer to int32 or int64, which runtimes support at every opset. Casting a sum or product back
// gives the same wrap-around as the original type.
inline Term as_signed(Term x) {
  if (!is_integer(x.dtype())) return x;
  return x.cast(bit_width(x.dtype()) < 32 || x.dtype() == DType::kInt32 ? DType::kInt32 : DType::kInt64);
}

// Makes a decomposition from a formula of the first input, computed in at least float32 and cast back.
template <Term (*kFormula)(Rewrite&, Term)>
Values in_float32_or_wider(Rewrite& r) {
  const Term x = r.input(0);
  return {kFormula(r, widened(x)).cast(x.dtype())};
}

}  // namespace nnferry::opset
