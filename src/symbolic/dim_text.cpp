#include <set>

#include "base/error.h"
#include "symbolic/broadcasts.h"
#include "symbolic/names.h"
#include "symbolic/polynomial.h"

namespace nnferry {
namespace {

using enum Atom::Form;

// Exporters name sizes "past + length". In quotes, such a name is one operand and cannot pass for a sum.
std::string symbol_text(const std::string& name) {
  if (is_identifier(name)) return name;
  std::string text = "'";
  for (const char c : name) {
    if (c == '\'' || c == '\\') text += '\\';
    text += c;
  }
  return text + "'";
}

std::string sum_text(const Dim& dim);

std::string operand_text(const Dim& dim) {
  const Atom* atom = Polynomial::atom_of(dim);
  const bool stands_alone = dim.is_constant() || (atom != nullptr && atom->form != kFloorDiv);
  return stands_alone ? sum_text(dim) : "(" + sum_text(dim) + ")";
}

// A broadcast equals one of its operands, so operands that print alike need to be printed only once.
std::vector<Dim> operands_to_print(const Dim& dim) {
  std::vector<Dim> operands = broadcast_operands(dim);
  if (operands.size() == 1) return operands;
  std::set<std::string> seen;
  std::erase_if(operands, [&](const Dim& operand) {
    return !operand.has_unknown() && !seen.insert(sum_text(operand)).second;
  });
  return operands;
}

std::string broadcast_text(const Dim& dim) {
  const std::vector<Dim> operands = operands_to_print(dim);
  if (operands.size() == 1) return operand_text(operands.front());
  std::string text = sum_text(operands.front());
  for (size_t i = 1; i < operands.size(); ++i)
    text = fmt::format("broadcast({},{})", text, sum_text(operands[i]));
  return text;
}

std::string atom_text(const Atom& atom) {
  if (atom.form == kSymbol) return symbol_text(atom.name);
  if (atom.form == kUnknownSize || atom.form == kUnknownInteger) return "?";
  if (atom.form == kFloorDiv) return operand_text(atom.left) + "//" + operand_text(atom.right);
  if (atom.form == kBroadcast) return broadcast_text(Polynomial::of(atom));
  return fmt::format("{}({},{})", atom.form == kMin ? "min" : "max", sum_text(atom.left),
                     sum_text(atom.right));
}

// Without its sign.
std::string term_text(const Summand& term, bool leads) {
  const std::string magnitude = std::to_string(term.coefficient).substr(term.coefficient < 0 ? 1 : 0);
  if (term.factors.empty()) return magnitude;
  const bool stands_alone = term.factors.size() == 1 && magnitude == "1" && !(leads && term.coefficient < 0);
  std::string text;
  for (const auto& atom : term.factors) {
    if (!text.empty()) text += '*';
    text += atom->form == kFloorDiv && !stands_alone ? "(" + atom_text(*atom) + ")" : atom_text(*atom);
  }
  return magnitude == "1" ? text : text + "*" + magnitude;
}

std::string sum_text(const Dim& dim) {
  std::string text;
  for (const Summand& term : Polynomial::terms_of(dim)) {
    const bool leads = text.empty();
    if (term.coefficient < 0 || !leads) text += term.coefficient < 0 ? '-' : '+';
    text += term_text(term, leads);
  }
  return text.empty() ? "0" : text;
}

}  // namespace

std::string Dim::text() const {
  const std::vector<Dim> operands = operands_to_print(*this);
  const Dim& shown = operands.size() == 1 ? operands.front() : *this;
  return shown.symbol_name().value_or(sum_text(shown));
}

}  // namespace nnferry
