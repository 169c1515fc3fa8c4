#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/tensors/sizes.h"
#include "symbolic/polynomial.h"

namespace nnferry {
namespace {

std::optional<Summand> divide_exactly(Summand dividend, const Summand& divisor) {
  if (dividend.coefficient == INT64_MIN || dividend.coefficient % divisor.coefficient != 0)
    return std::nullopt;
  dividend.coefficient /= divisor.coefficient;
  for (const auto& factor : divisor.factors) {
    const auto match = std::find_if(dividend.factors.begin(), dividend.factors.end(),
                                    [&](const auto& atom) { return std::is_eq(compare(*atom, *factor)); });
    if (match == dividend.factors.end()) return std::nullopt;
    dividend.factors.erase(match);
  }
  return dividend;
}

// Long division; the order of terms makes the first one the leading one.
std::optional<Dim> divide_exactly(Dim remainder, const Dim& divisor) {
  constexpr int kMaxSteps = 64;
  const Summand leading = Polynomial::terms_of(divisor).front();
  Dim quotient = 0;
  for (int step = 0; step < kMaxSteps && remainder != 0; ++step) {
    const std::optional<Summand> term = divide_exactly(Polynomial::terms_of(remainder).front(), leading);
    if (!term) return std::nullopt;
    const Dim part = Polynomial::sum_of({*term});
    quotient += part;
    remainder = remainder - part * divisor;
  }
  return remainder == 0 ? std::optional(quotient) : std::nullopt;
}

Dim division_atom(const Dim& a, const Dim& b) {
  return Polynomial::of({.form = Atom::Form::kFloorDiv, .left = a, .right = b});
}

// (x//k + rest) // divisor is (x + k*rest) // (k*divisor), which keeps chains of strided layers flat.
std::optional<Dim> merge_nested(const Dim& dividend, int64_t divisor) {
  for (const Summand& term : Polynomial::terms_of(dividend)) {
    if (term.coefficient != 1 || term.factors.size() != 1) continue;
    const Atom& atom = *term.factors.front();
    if (atom.form != Atom::Form::kFloorDiv || !atom.right.is_constant()) continue;
    const Dim rest = dividend - Polynomial::sum_of({term});
    return floor_div(atom.left + atom.right * rest, atom.right * divisor);
  }
  return std::nullopt;
}

// Whole multiples of the divisor move out, leaving coefficients in [0, divisor) with no common factor.
Dim divide_by_positive(const Dim& dividend, int64_t divisor) {
  std::vector<Summand> whole;
  std::vector<Summand> rest;
  int64_t common = divisor;
  for (const Summand& term : Polynomial::terms_of(dividend)) {
    const int64_t signed_remainder = term.coefficient % divisor;
    const int64_t remainder = signed_remainder < 0 ? signed_remainder + divisor : signed_remainder;
    whole.push_back({floor_div(term.coefficient, divisor), term.factors});
    rest.push_back({remainder, term.factors});
    if (!term.factors.empty()) common = std::gcd(common, remainder);
  }
  for (Summand& term : rest) term.coefficient /= common;
  const Dim quotient = Polynomial::sum_of(std::move(whole));
  const Dim fraction = Polynomial::sum_of(std::move(rest));
  divisor /= common;
  if (is_at_least(fraction, 0) && less(fraction, divisor) == Truth::kYes) return quotient;
  if (const std::optional<Dim> merged = merge_nested(fraction, divisor)) return quotient + *merged;
  return quotient + division_atom(fraction, divisor);
}

}  // namespace

Dim floor_div(const Dim& a, const Dim& b) {
  require(b != 0, "division by zero");
  if (a.is_constant() && b.is_constant()) return floor_div(*a.constant(), *b.constant());
  if (const std::optional<int64_t> divisor = b.constant()) {
    return *divisor > 0 ? divide_by_positive(a, *divisor) : floor_div(-a, -b);
  }
  if (const std::optional<Dim> quotient = divide_exactly(a, b)) return *quotient;
  // Symbols common to both cancel: N*H // (2*N) is H // 2.
  for (const Summand divisor = Polynomial::terms_of(b).front(); const auto& atom : divisor.factors) {
    const Dim factor = Polynomial::of(*atom);
    const std::optional<Dim> reduced_a = divide_exactly(a, factor);
    const std::optional<Dim> reduced_b = divide_exactly(b, factor);
    if (reduced_a && reduced_b) return floor_div(*reduced_a, *reduced_b);
  }
  return division_atom(a, b);
}

Dim ceil_div(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return ceil_div(*a.constant(), *b.constant());
  if (b.is_constant() && *b.constant() > 0) return floor_div(a + (b - 1), b);
  return -floor_div(-a, b);
}

Dim floor_mod(const Dim& a, const Dim& b) { return a - floor_div(a, b) * b; }

}  // namespace nnferry
