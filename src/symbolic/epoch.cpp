#include "symbolic/epoch.h"

#include "symbolic/polynomial.h"

namespace nnferry {

Epoch::Epoch() {
  const Dim newest = Dim::unknown();
  serial_ = Polynomial::atom_of(newest)->serial;
}

bool Epoch::occurs_in(const Dim& dim) const {
  for (const Summand& term : Polynomial::terms_of(dim)) {
    for (const auto& atom : term.factors) {
      if (atom->serial > serial_ || occurs_in(atom->left) || occurs_in(atom->right)) return true;
    }
  }
  return false;
}

}  // namespace nnferry
