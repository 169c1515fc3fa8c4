#pragma once

#include <utility>
#include <vector>

#include "symbolic/dim.h"

namespace nnferry {

// While it lives, it collects the pairs of free sizes that `unify` is asked to take as equal on this thread.
// So the operators tell which sizes they force to be equal, without a second list of their rules.
class EqualityLog {
 public:
  EqualityLog();
  ~EqualityLog();
  EqualityLog(const EqualityLog&) = delete;
  EqualityLog& operator=(const EqualityLog&) = delete;

  // To the newest log, if there is one.
  static void record(const Dim& a, const Dim& b);

  const std::vector<std::pair<Dim, Dim>>& pairs() const { return pairs_; }

 private:
  EqualityLog* outer_;
  std::vector<std::pair<Dim, Dim>> pairs_;
};

}  // namespace nnferry
