#include "symbolic/dim.h"

#include <algorithm>
#include <atomic>

#include "symbolic/polynomial.h"
#include "symbolic/same_name_symbols.h"

namespace nnferry {
namespace {

using enum Atom::Form;

Dim fresh(Atom::Form form) {
  static std::atomic<uint64_t> next_serial = 1;
  return Polynomial::of({.form = form, .serial = next_serial++});
}

Dim commutative(Atom::Form form, const Dim& a, const Dim& b) {
  const bool in_order = std::is_lt(Polynomial::compare(a, b));
  return Polynomial::of({.form = form, .left = in_order ? a : b, .right = in_order ? b : a});
}

void for_each_atom(const Dim& dim, const std::function<void(const Atom&)>& visit) {
  for (const Summand& term : Polynomial::terms_of(dim)) {
    for (const auto& atom : term.factors) {
      visit(*atom);
      for_each_atom(atom->left, visit);
      for_each_atom(atom->right, visit);
    }
  }
}

}  // namespace

Dim Dim::symbol(std::string name) { return Polynomial::of({.form = kSymbol, .name = std::move(name)}); }

Dim Dim::unknown() { return fresh(kUnknownSize); }

Dim Dim::unknown_integer() { return fresh(kUnknownInteger); }

bool Dim::has_unknown() const {
  bool found = false;
  for_each_atom(*this, [&](const Atom& atom) { found = found || atom.serial != 0; });
  return found;
}

std::optional<std::string> Dim::symbol_name() const {
  const Atom* atom = Polynomial::atom_of(*this);
  if (atom == nullptr || atom->form != kSymbol) return std::nullopt;
  return atom->name;
}

std::vector<std::string> Dim::symbols() const {
  std::vector<std::string> names;
  for_each_atom(*this, [&](const Atom& atom) {
    if (atom.form == kSymbol && std::ranges::count(names, atom.name) == 0) names.push_back(atom.name);
  });
  return names;
}

Dim Dim::substitute(const std::function<std::optional<Dim>(const std::string&)>& value_of) const {
  return replace_symbols(
      *this, [&](const Dim& symbol) { return value_of(Polynomial::atom_of(symbol)->name).value_or(symbol); });
}

bool operator==(const Dim& a, const Dim& b) { return std::is_eq(Polynomial::compare(a, b)); }

Dim operator+(const Dim& a, const Dim& b) {
  if (int64_t sum = 0; a.is_constant() && b.is_constant()) {
    return __builtin_add_overflow(*a.constant(), *b.constant(), &sum) ? Dim::unknown_integer() : sum;
  }
  std::vector<Summand> terms = Polynomial::terms_of(a);
  for (Summand& term : Polynomial::terms_of(b)) terms.push_back(std::move(term));
  return Polynomial::sum_of(std::move(terms));
}

Dim operator-(const Dim& a) { return a * -1; }

Dim operator-(const Dim& a, const Dim& b) { return a + -b; }

Dim operator*(const Dim& a, const Dim& b) {
  if (int64_t product = 0; a.is_constant() && b.is_constant()) {
    return __builtin_mul_overflow(*a.constant(), *b.constant(), &product) ? Dim::unknown_integer() : product;
  }
  std::vector<Summand> terms;
  for (const Summand& left : Polynomial::terms_of(a)) {
    for (const Summand& right : Polynomial::terms_of(b)) {
      Summand product = left;
      if (__builtin_mul_overflow(left.coefficient, right.coefficient, &product.coefficient)) {
        return Dim::unknown_integer();
      }
      product.factors.insert(product.factors.end(), right.factors.begin(), right.factors.end());
      terms.push_back(std::move(product));
    }
  }
  return Polynomial::sum_of(std::move(terms));
}

Dim min(const Dim& a, const Dim& b) {
  if (less_equal(a, b) == Truth::kYes) return a;
  if (less_equal(b, a) == Truth::kYes) return b;
  return commutative(kMin, a, b);
}

Dim max(const Dim& a, const Dim& b) {
  if (less_equal(a, b) == Truth::kYes) return b;
  if (less_equal(b, a) == Truth::kYes) return a;
  return commutative(kMax, a, b);
}

Truth equal(const Dim& a, const Dim& b) {
  if (a == b) return Truth::kYes;
  const Truth at_most = less_equal(a, b);
  const Truth at_least = less_equal(b, a);
  if (at_most == Truth::kNo || at_least == Truth::kNo) return Truth::kNo;
  return at_most == Truth::kYes && at_least == Truth::kYes ? Truth::kYes : Truth::kMaybe;
}

Truth less_equal(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return *a.constant() <= *b.constant() ? Truth::kYes : Truth::kNo;
  if (a == INT64_MIN || b == INT64_MAX || is_at_least(b - a, 0)) return Truth::kYes;
  return is_at_least(a - b, 1) ? Truth::kNo : Truth::kMaybe;
}

Truth less(const Dim& a, const Dim& b) {
  const Truth opposite = less_equal(b, a);
  if (opposite == Truth::kMaybe) return Truth::kMaybe;
  return opposite == Truth::kYes ? Truth::kNo : Truth::kYes;
}

}  // namespace nnferry
