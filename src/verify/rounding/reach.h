#pragma once

#include <vector>

#include "verify/outputs/compare.h"

namespace nnferry {

enum class Explanation {
  kNone,
  kRounding,
  kBlurred,  // rounding moves the value so far that nothing is left to compare
};

// In a whole model one tipped tie tips others, so which elements move is chance.
enum class Spread { kEachElement, kAmongElements };

// How far a value moves when last digits change before it, and whether that explains a difference.
class Reach {
 public:
  // `centre` is the value without changes, and `other` the one that differs from it. Where other kernels
  // gave the centre than run the probes, `unmoved` is what the latter give without changes.
  Reach(Datum centre, Datum other, Tolerance tolerance, const Datum& unmoved = {});

  // The value in one run with changed digits. Omitted if that run failed.
  void add(const Datum& moved);
  // A NaN or an infinity where the other has a number is never rounding.
  Explanation explanation(Spread spread) const;
  // Whether much of the value differs by far more than any of it has moved, so that further probes are
  // wasted.
  bool is_hopeless() const;

 private:
  Datum centre_;
  Datum other_;
  Tolerance tolerance_;
  std::vector<Tensor> parts_;               // from which the moves are measured
  std::vector<std::vector<double>> reach_;  // of each element of those
  bool was_met_ = false;                    // a probe gave the other value
  bool changed_form_ = false;
};

}  // namespace nnferry
