#include "symbolic/broadcasts.h"

#include <algorithm>

#include "base/error.h"
#include "symbolic/polynomial.h"

namespace nnferry {
namespace {

// Whether `part` is min(whole, 1), which is 1 or else `whole` itself.
bool is_first_of(const Dim& part, const Dim& whole) {
  const Atom* atom = Polynomial::atom_of(part);
  return atom != nullptr && atom->form == Atom::Form::kMin && atom->left == whole && atom->right == 1;
}

// The operands are sorted and each occurs once, so the order of the broadcasts does not show in the form.
Dim open_broadcast(const Dim& a, const Dim& b) {
  std::vector<Dim> operands = broadcast_operands(a);
  for (const Dim& operand : broadcast_operands(b)) {
    if (std::ranges::count(operands, operand) == 0) operands.push_back(operand);
  }
  std::ranges::sort(operands,
                    [](const Dim& x, const Dim& y) { return std::is_lt(Polynomial::compare(x, y)); });
  Dim result = operands.front();
  for (size_t i = 1; i < operands.size(); ++i)
    result = Polynomial::of({.form = Atom::Form::kBroadcast, .left = result, .right = operands[i]});
  // A broadcast that is too complex turns into an unknown integer. Keep the knowledge that it is a size.
  return less_equal(0, result) == Truth::kYes ? result : Dim::unknown();
}

}  // namespace

std::vector<Dim> broadcast_operands(const Dim& dim) {
  const Atom* atom = Polynomial::atom_of(dim);
  if (atom == nullptr || atom->form != Atom::Form::kBroadcast) return {dim};
  std::vector<Dim> operands = broadcast_operands(atom->left);
  operands.push_back(atom->right);
  return operands;
}

Dim broadcast(const Dim& a, const Dim& b) {
  if (b == 1 || a == b || is_first_of(b, a)) return a;
  if (a == 1 || is_first_of(a, b)) return b;
  // A size that is not 1 is the result of any broadcast that succeeds.
  const bool a_decides = equal(a, 1) == Truth::kNo;
  const bool b_decides = equal(b, 1) == Truth::kNo;
  if (a_decides && b_decides && equal(a, b) == Truth::kNo) {
    fail("sizes {} and {} do not broadcast", a.text(), b.text());
  }
  if (b.is_constant()) return b;
  if (a_decides) return a;
  return b_decides ? b : open_broadcast(a, b);
}

}  // namespace nnferry
