#include "symbolic/polynomial.h"

#include <algorithm>

namespace nnferry {
namespace {

// Bounds the time of every operation, and the depth of recursion, however long the graph.
constexpr int kMaxComplexity = 160;

// Higher degrees come first, so the constant term is last.
std::strong_ordering compare_factors(const Factors& a, const Factors& b) {
  if (a.size() != b.size()) return b.size() <=> a.size();
  for (size_t i = 0; i < a.size(); ++i) {
    if (const auto order = compare(*a[i], *b[i]); std::is_neq(order)) return order;
  }
  return std::strong_ordering::equal;
}

int total_complexity(const std::vector<Summand>& terms) {
  int complexity = 0;
  for (const Summand& term : terms) {
    for (const auto& atom : term.factors) {
      complexity += 1 + Polynomial::complexity_of(atom->left) + Polynomial::complexity_of(atom->right);
    }
  }
  return complexity;
}

}  // namespace

std::strong_ordering compare(const Atom& a, const Atom& b) {
  if (&a == &b) return std::strong_ordering::equal;
  if (a.form != b.form) return a.form <=> b.form;
  if (a.name != b.name) return a.name.compare(b.name) <=> 0;
  if (a.instance != b.instance) return a.instance <=> b.instance;
  if (a.serial != b.serial) return a.serial <=> b.serial;
  const auto order = Polynomial::compare(a.left, b.left);
  return std::is_neq(order) ? order : Polynomial::compare(a.right, b.right);
}

std::strong_ordering Polynomial::compare(const Dim& a, const Dim& b) {
  if (a.polynomial_ == b.polynomial_) return a.constant_ <=> b.constant_;
  if (a.is_constant() || b.is_constant()) return a.is_constant() <=> b.is_constant();
  const std::vector<Summand>& first = a.polynomial_->terms;
  const std::vector<Summand>& second = b.polynomial_->terms;
  if (first.size() != second.size()) return first.size() <=> second.size();
  for (size_t i = 0; i < first.size(); ++i) {
    if (const auto order = compare_factors(first[i].factors, second[i].factors); std::is_neq(order))
      return order;
    if (first[i].coefficient != second[i].coefficient) return first[i].coefficient <=> second[i].coefficient;
  }
  return std::strong_ordering::equal;
}

Dim Polynomial::sum_of(std::vector<Summand> terms) {
  for (Summand& term : terms) {
    std::sort(term.factors.begin(), term.factors.end(),
              [](const auto& a, const auto& b) { return std::is_lt(nnferry::compare(*a, *b)); });
  }
  std::sort(terms.begin(), terms.end(), [](const Summand& a, const Summand& b) {
    return std::is_lt(compare_factors(a.factors, b.factors));
  });
  std::vector<Summand> merged;
  for (Summand& term : terms) {
    if (merged.empty() || std::is_neq(compare_factors(merged.back().factors, term.factors))) {
      merged.push_back(std::move(term));
    } else if (__builtin_add_overflow(merged.back().coefficient, term.coefficient,
                                      &merged.back().coefficient)) {
      return Dim::unknown_integer();
    }
  }
  std::erase_if(merged, [](const Summand& term) { return term.coefficient == 0; });
  if (merged.empty()) return 0;
  if (merged.front().factors.empty()) return merged.front().coefficient;

  const int complexity = total_complexity(merged);
  if (complexity > kMaxComplexity) return Dim::unknown_integer();
  Dim dim;
  dim.polynomial_ = std::make_shared<const Polynomial>(Polynomial{std::move(merged), complexity});
  return dim;
}

Dim Polynomial::of(Atom atom) { return sum_of({{1, {std::make_shared<const Atom>(std::move(atom))}}}); }

std::vector<Summand> Polynomial::terms_of(const Dim& dim) {
  if (!dim.is_constant()) return dim.polynomial_->terms;
  if (dim.constant_ == 0) return {};
  return {{dim.constant_, {}}};
}

const Atom* Polynomial::atom_of(const Dim& dim) {
  if (dim.is_constant() || dim.polynomial_->terms.size() != 1) return nullptr;
  const Summand& term = dim.polynomial_->terms.front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front().get() : nullptr;
}

int Polynomial::complexity_of(const Dim& dim) { return dim.is_constant() ? 0 : dim.polynomial_->complexity; }

}  // namespace nnferry
