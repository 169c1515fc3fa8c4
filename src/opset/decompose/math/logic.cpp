// Comparisons, tests of floats, and Where.

#include <limits>

#include "opset/shared/elementwise.h"

namespace nnferry::opset {
namespace {

// Every comparison with NaN is false, so a negated comparison must be masked where an operand is NaN.
Term unless_nan(Term truth, Term a, Term b) {
  if (!is_float(a.dtype())) return truth;
  for (const Term x : {a, b}) {
    const Term usable = is_number(x);
    const std::optional<Tensor>& known = usable.fact().constant;
    if (!known || known->size() != 1 || known->item<int64_t>() == 0) truth = both(truth, usable);
  }
  return truth;
}

Values equal_by_order(Rewrite& r) {
  const Term a = r.input(0), b = r.input(1);
  if (a.dtype() == DType::kString) unsupported("only Equal compares strings, from opset 19 on");
  if (a.dtype() == DType::kBool) return {negation(a.apply("Xor", {b}))};
  if (a.dtype() == DType::kUint64) return {equals(a.cast(DType::kInt64), b.cast(DType::kInt64))};
  return {unless_nan(negation(either((a < b), (a > b))), a, b)};
}

Term is_at_most(Rewrite& r, Term a, Term b) {
  if (is_float(a.dtype()) && r.target().has("Equal", a.dtype())) return either(a < b, equals(a, b));
  return unless_nan(negation(a > b), a, b);
}

Values less_or_equal(Rewrite& r) { return {is_at_most(r, r.input(0), r.input(1))}; }
Values greater_or_equal(Rewrite& r) { return {is_at_most(r, r.input(1), r.input(0))}; }

// a < b from the mirrored operator, or else from doubles. A double cannot hold every int64, but if two
// integers round to the same double, their difference is small and exact.
Term is_below(Rewrite& r, Term a, Term b, const std::string& mirror) {
  if (r.target().has(mirror, a.dtype())) return mirror == "Less" ? a < b : b > a;
  if (!is_integer(a.dtype())) unsupported("the target has neither Less nor Greater");
  const Term rough_a = a.cast(DType::kDouble), rough_b = b.cast(DType::kDouble);
  const Term difference = (as_signed(a) - as_signed(b)).cast(DType::kDouble);
  return either(rough_a < rough_b, both(negation(rough_a > rough_b), difference < 0));
}

Values less_by_greater(Rewrite& r) { return {is_below(r, r.input(0), r.input(1), "Greater")}; }
Values greater(Rewrite& r) { return {is_below(r, r.input(1), r.input(0), "Less")}; }

Values is_nan(Rewrite& r) { return {negation(is_number(widened(r.input(0))))}; }

Values is_inf(Rewrite& r) {
  const Term x = widened(r.input(0));
  const double largest =
      x.dtype() == DType::kDouble ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
  if (r.flag("detect_negative")) return {r.flag("detect_positive") ? x.apply("Abs") > largest : x < -largest};
  return {x > (r.flag("detect_positive") ? largest : kInfinity)};
}

Values exclusive_or(Rewrite& r) {
  const Term a = r.input(0), b = r.input(1);
  return {both(either(a, b), negation(both(a, b)))};
}

// Where as arithmetic. Multiplying by a 0/1 mask would let NaN and infinities through, so floats use Pow:
// every float to the power of 0 is 1.
Values where_by_arithmetic(Rewrite& r) {
  const Term condition = r.input(0), a = r.input(1), b = r.input(2);
  const DType type = a.dtype();
  if (type == DType::kBool) return {either(both(condition, a), both(negation(condition), b))};
  if (is_float(type)) {
    const Term mask = condition.cast(widened(a).dtype());
    return {(widened(a).apply("Pow", {mask}) * widened(b).apply("Pow", {1 - mask})).cast(type)};
  }
  if (!is_integer(type)) unsupported("only Where chooses among values of type {}", name_of(type));
  const Term mask = condition.cast(as_signed(a).dtype());
  return {(as_signed(a) * mask + as_signed(b) * (1 - mask)).cast(type)};
}

constexpr Decomposition kLogicDecompositions[] = {
    {"Equal", equal_by_order},
    {"Greater", greater},
    {"GreaterOrEqual", greater_or_equal},
    {"IsInf", is_inf},
    {"IsNaN", is_nan},
    {"Less", less_by_greater},
    {"LessOrEqual", less_or_equal},
    {"Where", where_by_arithmetic},
    {"Xor", exclusive_or},
};

}  // namespace

Decompositions logic_decompositions() { return kLogicDecompositions; }

}  // namespace nnferry::opset
