#pragma once

// What the decompositions of element-wise operators and reductions share.

#include <limits>

#include "opset/rules.h"

namespace nnferry::opset {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline Term negation(Term x) { return x.apply("Not"); }
inline Term both(Term a, Term b) { return a.apply("And", {b}); }
inline Term either(Term a, Term b) { return a.apply("Or", {b}); }

// Only NaN is neither below infinity nor above zero.
inline Term is_number(Term x) { return either(x<kInfinity, x> 0); }

inline Term clipped(Term x, double low, double high) { return x.apply("Clip", {x.like(low), x.like(high)}); }
inline Term made_finite(Term x) { return x.apply("Clip"); }
inline Term times(Term x, double factor) { return factor == 1 ? x : x * factor; }

// In float32 at least, so that a formula of several nodes is rounded once.
inline Term widened(Term x) {
  return is_float(x.dtype()) && bit_width(x.dtype()) < 32 ? x.cast(DType::kFloat) : x;
}

// In a type in which runtimes have arithmetic at every opset. Sums and products wrap around alike in it.
inline Term as_signed(Term x) {
  if (!is_integer(x.dtype())) return x;
  return x.cast(bit_width(x.dtype()) < 32 || x.dtype() == DType::kInt32 ? DType::kInt32 : DType::kInt64);
}

// A decomposition from a formula of the first input.
template <Term (*kFormula)(Rewrite&, Term)>
Values rounded_once(Rewrite& r) {
  const Term x = r.input(0);
  return {kFormula(r, widened(x)).cast(x.dtype())};
}

}  // namespace nnferry::opset
