#pragma once

#include "kernels/elementwise/formula.h"
#include "kernels/elementwise/integers.h"
#include "runtime/kernel.h"

namespace nnferry::runtime {

// Reads the formula's inputs in their order.
struct Evaluate {
  kernels::Formula formula;
  int64_t size;

  Description describe() const {
    return {"formula", static_cast<double>(size * std::ssize(formula.instructions))};
  }
  void run(const Call& call) const;
};

struct EvaluateIntegers {
  kernels::IntegerOperation operation;
  int64_t size;

  Description describe() const { return {"integers"}; }
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
