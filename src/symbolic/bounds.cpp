// Proves lower bounds by interval arithmetic, after splitting on minima, maxima and divisions.
#include <algorithm>
#include <cmath>

#include "symbolic/polynomial.h"

namespace nnferry {
namespace {

using enum Atom::Form;

// Wide enough to hold every int64_t exactly.
using Bound = long double;

struct Interval {
  Bound low;
  Bound high;
};

constexpr Interval kAnySize = {0, 0x1p48L};
constexpr Interval kAnyInteger = {-0x1p63L, 0x1p63L};
constexpr int kMaxSplits = 4;
constexpr int kMaxTries = 256;  // in all, since a long sum has many orders in which to split its terms

Interval interval_of(const Dim& dim);

Interval operator*(Interval a, Interval b) {
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

Interval quotient_of(Interval dividend, Interval divisor) {
  if (divisor.low < 0) return kAnyInteger;
  const Bound least_divisor = std::max<Bound>(divisor.low, 1);
  const Bound greatest_divisor = std::max<Bound>(divisor.high, 1);
  return {std::floor(dividend.low / (dividend.low < 0 ? least_divisor : greatest_divisor)),
          std::floor(dividend.high / (dividend.high < 0 ? greatest_divisor : least_divisor))};
}

Interval interval_of(const Atom& atom) {
  if (atom.form == kSymbol || atom.form == kUnknownSize) return kAnySize;
  if (atom.form == kUnknownInteger) return kAnyInteger;
  const Interval a = interval_of(atom.left);
  const Interval b = interval_of(atom.right);
  if (atom.form == kFloorDiv) return quotient_of(a, b);
  if (atom.form == kMin) return {std::min(a.low, b.low), std::min(a.high, b.high)};
  if (atom.form == kMax) return {std::max(a.low, b.low), std::max(a.high, b.high)};
  return {std::max<Bound>(std::min(a.low, b.low), 0), std::max(a.high, b.high)};
}

Interval interval_of(const Dim& dim) {
  Interval sum = {0, 0};
  for (const Summand& term : Polynomial::terms_of(dim)) {
    const auto coefficient = static_cast<Bound>(term.coefficient);
    Interval product = {coefficient, coefficient};
    for (const auto& atom : term.factors) product = product * interval_of(*atom);
    sum = {sum.low + product.low, sum.high + product.high};
  }
  return sum;
}

bool is_non_negative(const Dim& dim, int splits, int& tries);

// Whether rest + coefficient * atom >= 0, by replacing the atom with what bounds it.
bool is_non_negative_without(const Dim& rest, int64_t coefficient, const Atom& atom, int splits, int& tries) {
  if (atom.form == kFloorDiv && atom.right.is_constant()) {
    // k * (x//k) lies in [x-k+1, x], and an integer above -1 is not negative.
    const Dim slack = atom.right - 1;
    const Dim scaled_atom = coefficient > 0 ? atom.left - slack : atom.left;
    return is_non_negative(atom.right * rest + coefficient * scaled_atom + slack, splits, tries);
  }
  if (atom.form != kMin && atom.form != kMax && atom.form != kBroadcast) return false;
  const bool needs_one_side = atom.form != kBroadcast && (atom.form == kMax) == (coefficient > 0);
  const bool left_holds = is_non_negative(rest + coefficient * atom.left, splits, tries);
  if (left_holds == needs_one_side) return left_holds;
  return is_non_negative(rest + coefficient * atom.right, splits, tries);
}

bool is_non_negative(const Dim& dim, int splits, int& tries) {
  const Interval interval = interval_of(dim);
  if (interval.low >= 0) return true;
  if (interval.high < 0 || splits == 0) return false;
  for (const Summand& term : Polynomial::terms_of(dim)) {
    if (term.factors.size() != 1) continue;
    const Atom& atom = *term.factors.front();
    if (atom.left.is_constant() && atom.right.is_constant()) continue;  // a symbol
    if (--tries < 0) return false;
    const Dim rest = dim - Polynomial::sum_of({term});
    if (is_non_negative_without(rest, term.coefficient, atom, splits - 1, tries)) return true;
  }
  return false;
}

}  // namespace

bool is_at_least(const Dim& dim, int64_t least) {
  int tries = kMaxTries;
  return is_non_negative(dim - least, kMaxSplits, tries);
}

}  // namespace nnferry
