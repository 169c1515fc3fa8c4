#pragma once

#include <map>
#include <vector>

#include "lossy/fidelity/lines.h"
#include "lossy/fidelity/meter.h"

namespace nnferry::lossy {

// Top-1 agreement. Thirty samples cannot tell 99% from 95% by counting. But an answer changes only where the
// error exceeds the margin between the best two scores, and every sample shows both an error and a margin. So
// the rate is estimated from those, and the count takes over as the answers become many.
class ClassMeter final : public Meter {
 public:
  explicit ClassMeter(Reading reading) : reading_(reading) {}

  void learn(const Datum& expected) override;

  // What the learned scores look like.
  int64_t classes() const { return classes_; }
  double share_of_commonest() const;
  // Whether the best score stands out further than the largest of as many random numbers.
  bool has_clear_winners() const;

 private:
  struct Tally {
    int64_t answers = 0;
    int64_t changed = 0;
    double expected_changes = 0;
  };

  void read_scores(const Lines& lines, int64_t line, std::vector<float>& scores) const;
  double scale_of_margins() const;
  void compare_one(const Datum& expected, const Datum& actual) override;
  Fidelity conclude(Evidence evidence) override;

  Reading reading_;
  int64_t classes_ = 0;
  int64_t learned_ = 0;
  std::map<int64_t, int64_t> wins_;     // by class
  std::map<int64_t, int64_t> margins_;  // how many there are, by their logarithm
  double standard_scores_ = 0;          // of the winners, summed
  Tally tally_;
};

}  // namespace nnferry::lossy
