#pragma once

#include "runtime/steps/elementwise/numbers.h"
#include "runtime/steps/rowwise/reduce.h"

namespace nnferry::runtime {

// Combines the elements along an axis one by one, for the cases that have no vector kernel: running sums and
// products, and reductions of integers.
struct FoldAxis {
  enum class Operation { kSum, kProduct, kMax, kMin };
  enum class Result {
    kTotal,
    kPosition,  // an int64: where the largest or smallest is met first
    kRunningTotals,
    kTotalsBefore,
  };

  Operation operation;
  Result result;
  Number type;
  AxisExtent input;
  bool runs_backwards = false;

  Description describe() const { return {"fold", input.size()}; }
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
