#pragma once

// The representation of Dim. Only this folder may include it.

#include <compare>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "symbolic/dim.h"

namespace nnferry {

// What a polynomial treats as a variable.
struct Atom {
  enum class Form { kSymbol, kUnknownSize, kUnknownInteger, kFloorDiv, kMin, kMax, kBroadcast };

  Form form;
  std::string name;       // of a symbol
  uint64_t instance = 0;  // tells symbols of one name apart
  uint64_t serial = 0;    // of an unknown
  Dim left;
  Dim right;
};

using Factors = std::vector<std::shared_ptr<const Atom>>;

struct Summand {
  int64_t coefficient;
  Factors factors;  // sorted; none for the constant term
};

struct Polynomial {
  std::vector<Summand> terms;  // sorted by their factors, the constant term last, no coefficient zero
  int complexity = 0;

  // The canonical sum of any terms.
  static Dim sum_of(std::vector<Summand> terms);
  static Dim of(Atom atom);
  static std::vector<Summand> terms_of(const Dim& dim);
  // Null unless `dim` is one atom with coefficient 1.
  static const Atom* atom_of(const Dim& dim);
  static std::strong_ordering compare(const Dim& a, const Dim& b);
  static int complexity_of(const Dim& dim);
};

std::strong_ordering compare(const Atom& a, const Atom& b);

// Whether `dim` is at least `least` for all values of its symbols. False means not shown.
bool is_at_least(const Dim& dim, int64_t least);

}  // namespace nnferry
