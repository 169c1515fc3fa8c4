#include "symbolic/same_name_symbols.h"

#include <atomic>
#include <utility>

#include "base/error.h"
#include "symbolic/placeholder_names.h"
#include "symbolic/polynomial.h"

namespace nnferry {
namespace {

using enum Atom::Form;

Dim replace_in(const Atom& atom, const std::function<Dim(const Dim&)>& replacement) {
  const Dim left = replace_symbols(atom.left, replacement);
  const Dim right = replace_symbols(atom.right, replacement);
  switch (atom.form) {
    case kSymbol:
      return replacement(Polynomial::of(atom));
    case kFloorDiv:
      return floor_div(left, right);
    case kMin:
      return min(left, right);
    case kMax:
      return max(left, right);
    case kBroadcast:
      return broadcast(left, right);
    default:
      return Polynomial::of(atom);
  }
}

bool occurs_in(const Dim& dim, const Dim& symbol) {
  bool found = false;
  replace_symbols(dim, [&](const Dim& each) {
    found = found || each == symbol;
    return each;
  });
  return found;
}

}  // namespace

Dim symbol_instance(std::string name, uint32_t instance) {
  return Polynomial::of({.form = kSymbol, .name = std::move(name), .instance = instance});
}

Dim fresh_symbol_instance(std::string name) {
  static std::atomic<uint64_t> next = uint64_t{UINT32_MAX} + 1;
  return Polynomial::of({.form = kSymbol, .name = std::move(name), .instance = next++});
}

Dim replace_symbols(const Dim& dim, const std::function<Dim(const Dim&)>& replacement) {
  if (dim.is_constant()) return dim;
  Dim sum = 0;
  for (const Summand& term : Polynomial::terms_of(dim)) {
    Dim product = term.coefficient;
    for (const auto& atom : term.factors) product *= replace_in(*atom, replacement);
    sum += product;
  }
  return sum;
}

Dim assuming_names_equal(const Dim& dim) {
  try {
    return dim.substitute([](const std::string& name) {
      return is_placeholder_name(name) ? Dim::unknown() : Dim::symbol(name);
    });
  } catch (const Error&) {
    return Dim::unknown();  // no such run succeeds
  }
}

bool should_merge_into(const Dim& size, const Dim& other) {
  const Atom* own = Polynomial::atom_of(size);
  const Atom* others = Polynomial::atom_of(other);
  if (own == nullptr || others == nullptr || own->form != kSymbol || own->instance == 0) return false;
  if (others->form == kSymbol) return others->name == own->name && others->instance < own->instance;
  return others->form == kBroadcast && other.text() == own->name && !occurs_in(other, size);
}

}  // namespace nnferry
