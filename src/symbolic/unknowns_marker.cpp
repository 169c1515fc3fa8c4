#include "symbolic/unknowns_marker.h"

#include "symbolic/polynomial.h"

namespace nnferry {

UnknownsMarker::UnknownsMarker() {
  const Dim newest = Dim::unknown();
  serial_ = Polynomial::atom_of(newest)->serial;
}

bool UnknownsMarker::has_newer_unknown(const Dim& dim) const {
  for (const Summand& term : Polynomial::terms_of(dim)) {
    for (const auto& atom : term.factors) {
      if (atom->serial > serial_ || has_newer_unknown(atom->left) || has_newer_unknown(atom->right))
        return true;
    }
  }
  return false;
}

}  // namespace nnferry
