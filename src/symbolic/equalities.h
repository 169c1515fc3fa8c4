#pragma once

#include <utility>
#include <vector>

#include "symbolic/dim.h"

namespace nnferry {

// While it lives, it records the pairs of symbolic sizes that `unify` is given on this thread. Running shape
// inference under it thus shows which sizes the operators require to be equal.
class EqualityLog {
 public:
  EqualityLog();
  ~EqualityLog();
  EqualityLog(const EqualityLog&) = delete;
  EqualityLog& operator=(const EqualityLog&) = delete;

  // Adds the pair to the innermost log, if there is one.
  static void record(const Dim& a, const Dim& b);

  const std::vector<std::pair<Dim, Dim>>& pairs() const { return pairs_; }

 private:
  EqualityLog* outer_;
  std::vector<std::pair<Dim, Dim>> pairs_;
};

}  // namespace nnferry
