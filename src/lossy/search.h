#pragma once

// Which roundings a lossy change must give up, so that its error is small enough.

#include <cstdint>
#include <vector>

#include "kernels/simd/range.h"

namespace nnferry::lossy {

// Consecutive sources of error, by their positions.
using Sources = kernels::Range;

// The places where a change rounds, in the order in which the model runs. Errors are amplitudes: those of
// independent sources add up in their squares.
class ErrorSources {
 public:
  virtual ~ErrorSources() = default;

  virtual int64_t count() const = 0;
  // The error at the outputs if only these round.
  virtual double error_of(Sources sources) = 0;
  // The error at the outputs of all that are left.
  virtual double remaining_error() = 0;
  // Whether the budget allows further calls of `error_of`.
  virtual bool may_measure() const = 0;

  // What removing them would lose of the change's benefit, given those that are gone already.
  virtual double cost_of_removing(Sources sources) const = 0;
  // False if they must stay.
  virtual bool remove(Sources sources) = 0;
};

// Measures groups of sources, and bisects those that may hold the most error for the least cost.
class Search {
 public:
  struct Group {
    Sources sources;
    double error;
    bool is_decided = false;
    bool is_removed = false;
  };

  // It starts with so many groups.
  Search(ErrorSources& sources, int64_t parts);

  // Removes sources until the remaining error, which is `error` now, is at most `aim`, or none can go.
  void reduce(double error, double aim);

  const std::vector<Group>& groups() const { return groups_; }

 private:
  void measure(Sources sources, int64_t parts);
  double urgency_of(const Group& group) const;
  bool decide_on_worst();
  double expected_error() const;

  ErrorSources& sources_;
  std::vector<Group> groups_;
};

}  // namespace nnferry::lossy
