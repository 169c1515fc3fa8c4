#pragma once

#include <vector>

#include "verify/outputs/compare.h"

namespace nnferry {

enum class Explanation {
  kNone,
  kRounding,
  kIllConditioned,  // rounding moves the value so far that nothing is left to compare
};

// Whether each element's error must be covered by its own move, or only by the moves of enough other
// elements. The latter suits whole models, where one flipped tie flips others and it is chance which elements
// move.
enum class Spread { kEachElement, kAmongElements };

// Measures how far a value moves in perturbed runs, and decides whether that explains a difference.
class Sensitivity {
 public:
  // `centre` is the unperturbed value, and `other` the one that differs from it. If the centre came from
  // other kernels than the perturbed runs use, `unmoved` is the unperturbed value from the latter.
  Sensitivity(Datum centre, Datum other, Tolerance tolerance, const Datum& unmoved = {});

  // Adds the value from one perturbed run. It is omitted if that run failed.
  void add(const Datum& moved);
  // A NaN or an infinity where the other has a number is never rounding.
  Explanation explanation(Spread spread) const;
  // Whether many elements differ by far more than any has moved, so that more perturbed runs are pointless.
  bool is_clearly_different() const;

 private:
  Datum centre_;
  Datum other_;
  Tolerance tolerance_;
  std::vector<Tensor> parts_;                       // from which the moves are measured
  std::vector<std::vector<double>> largest_moves_;  // of each element of those
  bool was_reproduced_ = false;                     // a perturbed run gave the other value
  bool changed_form_ = false;
};

}  // namespace nnferry
