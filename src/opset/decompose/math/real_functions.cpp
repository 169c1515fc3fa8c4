// Transcendental and rounding functions. The formulas avoid cancellation near zero and overflow for large
// arguments.

#include <iterator>

#include "opset/shared/elementwise.h"

namespace nnferry::opset {
namespace {

Term exp_minus_one(Rewrite& /*r*/, Term x) { return (x * 0.5).apply("Tanh") * (x.apply("Exp") + 1); }

// The second term corrects the rounding error of 1 + x, which matters only near zero.
Term log_of_one_plus(Rewrite& /*r*/, Term x) {
  const Term small = clipped(x, -0.5, 1);
  const Term sum = small + 1;
  return (x + 1).apply("Log") + (small - (sum - 1)) / sum;
}

// Uses exp(|x| / 2), because exp(|x|) would overflow before cosh(x) does.
Term hyperbolic_cosine(Rewrite& /*r*/, Term x) {
  const Term root = (x.apply("Abs") * 0.5).apply("Exp");
  return root * 0.5 * root + 0.5 / (root * root);
}

Term hyperbolic_sine(Rewrite& /*r*/, Term x) { return x.apply("Tanh") * x.apply("Cosh"); }

// Above this, asinh and acosh grow like the logarithm. The argument is clipped to it so that its square
// cannot overflow.
constexpr double kLarge = 0x1p28;

Term growth_beyond_large(Term x) { return (clipped(x, kLarge, kInfinity) / kLarge).apply("Log"); }

Term inverse_hyperbolic_sine(Rewrite& /*r*/, Term x) {
  const Term magnitude = x.apply("Abs");
  const Term a = clipped(magnitude, 0, kLarge);
  const Term square = a * a;
  const Term near = (a + square / (1 + (1 + square).apply("Sqrt"))).apply("Log1p");
  return x.apply("Sign") * (near + growth_beyond_large(magnitude));
}

Term inverse_hyperbolic_cosine(Rewrite& /*r*/, Term x) {
  const Term t = clipped(x, 0, kLarge) - 1;
  return (t + (t * (t + 2)).apply("Sqrt")).apply("Log1p") + growth_beyond_large(x);
}

Term inverse_hyperbolic_tangent(Rewrite& /*r*/, Term x) {
  return (x.apply("Log1p") - (-x).apply("Log1p")) * 0.5;
}

// tanh(x * P(x * x)), with P fitted on [0, 4.5]. Beyond that, erf is 1 in float32.
Term error_function(Rewrite& /*r*/, Term input) {
  constexpr double kHighestFirst[] = {1.41856658e-07,  -5.66854762e-06, 8.7637728e-05, -0.0006197856,
                                      -0.000191829877, 0.102769055,     1.12837927};
  if (input.dtype() != DType::kFloat)
    unsupported("nnferry approximates Erf only to the precision of float32");
  const Term x = clipped(input, -4.5, 4.5);
  const Term square = x * x;
  Term polynomial = x.like(kHighestFirst[0]);
  for (size_t i = 1; i < std::size(kHighestFirst); ++i) polynomial = polynomial * square + kHighestFirst[i];
  return (x * polynomial).apply("Tanh");
}

// Rounds up if the fraction exceeds one half. If the floor is odd, the threshold is the float just below one
// half, so a tie rounds up to the even number.
Term round_half_to_even(Rewrite& /*r*/, Term x) {
  const Term below = x.apply("Floor");
  const Term is_odd = below - (below * 0.5).apply("Floor") * 2;
  const Term threshold = 0.5 - is_odd * (x.dtype() == DType::kDouble ? 0x1p-54 : 0x1p-25);
  return below + (x - below > threshold).cast(x.dtype());
}

Values ceiling(Rewrite& r) { return {-(-r.input(0)).apply("Floor")}; }
Values reciprocal(Rewrite& r) { return {1 / r.input(0)}; }

constexpr Decomposition kRealFunctionsDecompositions[] = {
    {"Acosh", in_float32_or_wider<inverse_hyperbolic_cosine>},
    {"Asinh", in_float32_or_wider<inverse_hyperbolic_sine>},
    {"Atanh", in_float32_or_wider<inverse_hyperbolic_tangent>},
    {"Ceil", ceiling},
    {"Cosh", in_float32_or_wider<hyperbolic_cosine>},
    {"Erf", in_float32_or_wider<error_function>},
    {"Expm1", in_float32_or_wider<exp_minus_one>},
    {"Log1p", in_float32_or_wider<log_of_one_plus>},
    {"Reciprocal", reciprocal},
    {"Round", in_float32_or_wider<round_half_to_even>},
    {"Sinh", in_float32_or_wider<hyperbolic_sine>},
};

}  // namespace

Decompositions real_functions_decompositions() { return kRealFunctionsDecompositions; }

}  // namespace nnferry::opset
