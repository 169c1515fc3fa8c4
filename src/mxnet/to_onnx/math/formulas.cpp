#include "mxnet/to_onnx/math/formulas.h"

#include <cmath>
#include <iterator>
#include <numbers>
#include <vector>

#include "base/error.h"
#include "mxnet/to_onnx/shared/values.h"

namespace nnferry::mxnet {
namespace {

using std::numbers::pi;

// The highest power comes first.
Term polynomial(Term x, const std::vector<double>& coefficients) {
  Term sum = x.like(coefficients.front());
  for (size_t index = 1; index < coefficients.size(); ++index) sum = sum * x + coefficients[index];
  return sum;
}

// Lanczos's approximation with g = 7, for x of 0.5 or more.
Term lanczos_log_gamma(Term x) {
  constexpr double kWeights[] = {676.5203681218851,     -1259.1392167224028,  771.32342877765313,
                                 -176.61502916214059,   12.507343278686905,   -0.13857109526572012,
                                 9.9843695780195716e-6, 1.5056327351493116e-7};
  Term series = x.like(0.99999999999980993);
  for (int index = 0; index < std::ssize(kWeights); ++index) series = series + kWeights[index] / (x + index);
  const Term leading = (x - 0.5) * ((x + 6.5).apply("Log") - 1);
  return leading + series.apply("Log") + (std::log(2 * pi) / 2 - 7);
}

}  // namespace

BinaryFormula standard(const char* op_type) {
  return [=](Term a, Term b) { return binary(op_type, a, b); };
}

BinaryFormula logical(const char* op_type) {
  return [=](Term a, Term b) {
    const Term left = is_nonzero(a);
    return binary(op_type, left, is_nonzero(b));
  };
}

Term is_nonzero(Term x) { return x.cast(DType::kBool); }
Term differs(Term a, Term b) { return equals(a, b).apply("Not"); }
Term at_least(Term a, Term b) { return a.apply("GreaterOrEqual", {b}); }
Term at_most(Term a, Term b) { return a.apply("LessOrEqual", {b}); }

Term truncated(Term x) { return where(x < 0, x.apply("Ceil"), x.apply("Floor")); }

Term rounded_ties_away(Term x) {
  const Term size = x.apply("Abs");
  const Term whole = size.apply("Floor");
  return x.apply("Sign") * where(size - whole < 0.5, whole, size.apply("Ceil"));
}

Term rounded_ties_down(Term x) {
  const Term below = x.apply("Floor");
  const Term above = x.apply("Ceil");
  const Term to_below = x - below;
  return where(to_below > above - x, above, below);
}

Term log_of_one_plus(Term x) {
  const Term sum = x + 1;
  const Term lost_in_sum = (x - (sum - 1)) / sum;
  const Term correction = where(x.apply("Abs") < 0.5, lost_in_sum, x.like(0));
  return sum.apply("Log") + correction;
}

Term exp_minus_one(Term x) {
  const Term tangent = (x * 0.5).apply("Tanh");
  const Term twice = tangent * 2;
  const Term near_zero = twice / (1 - tangent);
  const Term elsewhere = x.apply("Exp") - 1;
  return where(x.apply("Abs") < 0.5, near_zero, elsewhere);
}

Term log_sigmoid(Term x) { return -(-x).apply("Softplus"); }

Term cube_root(Term x) {
  const Term root = binary("Pow", x.apply("Abs"), 1.0 / 3);
  return x.apply("Sign") * root;
}

Term hypotenuse(Term a, Term b) {
  // The squares of large and small floats need the wider range.
  const Term wide_a = a.cast(DType::kDouble);
  const Term wide_b = b.cast(DType::kDouble);
  const Term square = wide_a * wide_a;
  return (square + wide_b * wide_b).apply("Sqrt").cast(a.dtype());
}

// Giles's single-precision approximation.
Term inverse_erf(Term x) {
  if (x.dtype() == DType::kDouble)
    unsupported("nnferry has erfinv in single precision only; cast to float32");
  const Term wide = at_least_float32(x);
  const Term gap = 1 - wide;
  const Term w = -(gap * (1 + wide)).apply("Log");
  const Term centre =
      polynomial(w - 2.5, {2.81022636e-08, 3.43273939e-07, -3.5233877e-06, -4.39150654e-06, 2.1858087e-04,
                           -1.25372503e-03, -4.17768164e-03, 0.246640727, 1.50140941});
  const Term tail = polynomial(
      w.apply("Sqrt") - 3, {-2.00214257e-04, 1.00950558e-04, 1.34934322e-03, -3.67342844e-03, 5.73950773e-03,
                            -7.6224613e-03, 9.43887047e-03, 1.00167406, 2.83297682});
  // With Abs, the infinities at -1 and 1 take their signs from x.
  return (where(w < 5, centre, tail).apply("Abs") * wide).cast(x.dtype());
}

Term log_gamma(Term x) {
  const Term wide = x.cast(DType::kDouble);
  const Term is_reflected = wide < 0.5;
  const Term direct = lanczos_log_gamma(where(is_reflected, 1 - wide, wide));
  const Term fraction = binary("Mul", wide.apply("Abs").apply("Mod", {wide.like(1)}, {{"fmod", 1}}), pi);
  const Term reflected = (pi / fraction.apply("Sin")).apply("Log") - direct;
  return where(is_reflected, reflected, direct).cast(x.dtype());
}

Term gamma_function(Term x) {
  const Term wide = x.cast(DType::kDouble);
  const Term size = log_gamma(wide).apply("Exp");
  // Below zero, the sign alternates between the poles. At a pole it is 0, which gives NaN.
  const Term phase = wide.apply("Mod", {wide.like(2)}, {{"fmod", 1}});
  const Term sign = (phase * (phase + 1)).apply("Sign");
  return where(wide < 0, size * sign, size).cast(x.dtype());
}

Term clamped(Term x, Term low, Term high) { return binary("Max", binary("Min", x, high), low); }

Term floored_remainder(Term a, Term b) {
  const Term is_by_zero = is_nonzero(b).apply("Not");
  if (!is_float(a.dtype())) return a.apply("Mod", {b + is_by_zero.cast(b.dtype())});
  const Term rest = a.apply("Mod", {b}, {{"fmod", 1}});
  const Term has_wrong_sign = rest * b.apply("Sign") < 0;
  return where(is_by_zero, a.like(0), where(has_wrong_sign, rest + b, rest));
}

Term indices_along(Term x, int64_t axis) { return count_to(x.size(axis), DType::kInt64); }

Term at_least_float32(Term x) { return x.dtype() == DType::kFloat16 ? x.cast(DType::kFloat) : x; }

}  // namespace nnferry::mxnet
