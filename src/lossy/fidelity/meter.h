#pragma once

#include <memory>

#include "base/tensors/datum.h"
#include "lossy/fidelity/fidelity.h"

namespace nnferry::lossy {

enum class Evidence {
  kAll,
  // Without counts of rare events. On a few samples, these would hide which of two small errors is larger.
  kSmooth,
};

// Applies one measure to one output, a sample at a time. Its memory does not grow with their number.
class Meter {
 public:
  virtual ~Meter() = default;

  // Sees the original's output on each sample once, before any comparison.
  virtual void learn(const Datum& /*expected*/) {}
  void add(const Datum& expected, const Datum& actual);
  // Of the comparisons since the last call. The name and the tolerance are left to the caller.
  Fidelity take(Evidence evidence);

 private:
  // Both have one shape, and are finite at the same positions.
  virtual void compare_one(const Datum& expected, const Datum& actual) = 0;
  virtual Fidelity conclude(Evidence evidence) = 0;

  bool is_broken_ = false;
};

// Where the classes, features or channels of an output lie.
struct Reading {
  int64_t axis = -1;
  bool holds_probabilities = false;
};

// All but kLargest take float tensors.
std::unique_ptr<Meter> meter_for(Measure measure, Reading reading = {});

}  // namespace nnferry::lossy
