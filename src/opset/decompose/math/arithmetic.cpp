#include <algorithm>
#include <cmath>

#include "opset/shared/elementwise.h"

namespace nnferry::opset {
namespace {

Values negative(Rewrite& r) { return {r.input(0) * -1}; }

Values magnitude(Rewrite& r) {
  const Term x = r.input(0);
  return {is_unsigned(x.dtype()) ? x : binary("Max", x, -x)};
}

Values difference(Rewrite& r) {
  return {(as_signed(r.input(0)) + as_signed(r.input(1)) * -1).cast(r.input(0).dtype())};
}

// A float with the same sign as `x`, because old opsets can compare only floats.
Term comparable_with_zero(Term x) { return is_float(x.dtype()) ? widened(x) : x.cast(DType::kFloat); }

Values sign(Rewrite& r) {
  const DType type = r.input(0).dtype();
  const Term x = comparable_with_zero(r.input(0));
  const Term y = (x > 0).cast(x.dtype()) - (x < 0).cast(x.dtype());
  // The clipped term is 0, or NaN where x is NaN.
  return {(is_float(type) ? y + clipped(x, 0, 0) : y).cast(type)};
}

Term sum(Rewrite& r, Term first) {
  for (Value* next : r.node().inputs().subspan(1)) first = first + widened(r.term(next));
  return first;
}

Term mean_of_inputs(Rewrite& r, Term first) { return sum(r, first) / r.node().inputs().size(); }

Values extreme(Rewrite& r) {
  Term best = r.input(0);
  for (Value* input : r.node().inputs().subspan(1)) {
    const Term next = r.term(input);
    const Term stays = r.node().is("Max") ? best > next : best < next;
    const Term keeps = is_float(best.dtype()) ? either(stays, negation(is_number(best))) : stays;
    best = where(keeps, as_signed(best), as_signed(next)).cast(best.dtype());
  }
  return {best};
}

// The default bounds are finite, so they clip the infinities.
Values clip(Rewrite& r) {
  Term x = r.input(0);
  const auto limit = [&](const std::string& op_type, std::string_view name, double far) {
    if (const std::optional<Term> bound = r.optional_input(name)) {
      x = binary(op_type, x, bound->squeeze(bound->fact().shape ? iota(bound->rank()) : Ints{}));
    } else if (is_float(x.dtype())) {
      x = x.apply(op_type, {r.constant(Tensor::scalar(far).cast(x.dtype(), /*saturate=*/true))});
    }
  };
  const double largest =
      x.dtype() == DType::kDouble ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
  limit("Max", "min", -largest);
  limit("Min", "max", largest);
  return {x};
}

// Has the sign of the dividend.
Term truncated_remainder(Rewrite& r, Term a, Term b) {
  if (!is_float(a.dtype())) return a - a / b * b;
  if (!r.target().has("Mod")) unsupported("only Mod, from opset 10 on, gives the exact remainder of floats");
  return a.apply("Mod", {b}, {{"fmod", 1}});
}

Values modulus(Rewrite& r) {
  const DType type = r.input(0).dtype();
  const auto operand = [&](size_t position) {
    return type == DType::kUint64 ? r.input(position) : as_signed(r.input(position));
  };
  const Term b = operand(1);
  const Term remainder = truncated_remainder(r, operand(0), b);
  if (r.flag("fmod") || is_unsigned(type)) return {remainder.cast(type)};
  const Term rest = comparable_with_zero(remainder), divisor = comparable_with_zero(b);
  const Term signs_differ = either(both((rest < 0), (divisor > 0)), both((rest > 0), (divisor < 0)));
  return {where(signs_differ, remainder + b, remainder).cast(type)};
}

// Exponentiation by squaring: multiplies the squares of the base whose bits are set in the exponent.
Term natural_power(Rewrite& r, Term base, const Tensor& exponents) {
  const bool is_single = exponents.size() == 1 && exponents.rank() <= base.rank() && exponents.ints()[0] > 0;
  if (!is_single && is_float(base.dtype())) unsupported("the exponent must be one whole number other than 0");
  std::optional<Term> power;
  Ints rest = exponents.ints();
  for (Term square = base;; square = square * square) {
    Ints bits;
    for (int64_t& exponent : rest) {
      bits.push_back(exponent % 2);
      exponent /= 2;
    }
    if (!is_single || bits[0] == 1) {
      const Term mask = r.term(r.constant(Tensor::of(exponents.shape(), bits).cast(base.dtype())));
      const Term factor = is_single ? square : square * mask + (1 - mask);
      power = power ? *power * factor : factor;
    }
    if (std::ranges::count(rest, 0) == std::ssize(rest)) return *power;
  }
}

Term power(Rewrite& r, Term base) {
  constexpr double kLargestExponent = 64;
  const std::vector<double> exponents = r.reals("Y");
  const bool inverts = is_float(base.dtype()) && exponents.size() == 1 && exponents[0] < 0;
  for (const double exponent : exponents) {
    if (exponent != std::trunc(exponent) || std::abs(exponent) > kLargestExponent ||
        (exponent < 0 && !inverts))
      unsupported("the exponent {} is no small natural number", exponent);
  }
  const Tensor given = r.tensor("Y").value();
  if (!inverts) return natural_power(r, base, given);
  return natural_power(r, 1 / base, Tensor::of(given.shape(), std::vector{-exponents[0]}));
}

constexpr Decomposition kArithmeticDecompositions[] = {
    {"Abs", magnitude},
    {"Clip", clip},
    {"Max", extreme},
    {"Mean", in_float32_or_wider<mean_of_inputs>},
    {"Min", extreme},
    {"Mod", modulus},
    {"Neg", negative},
    {"Pow", in_float32_or_wider<power>},
    {"Sign", sign},
    {"Sub", difference},
    {"Sum", in_float32_or_wider<sum>},
};

}  // namespace

Decompositions arithmetic_decompositions() { return kArithmeticDecompositions; }

}  // namespace nnferry::opset
