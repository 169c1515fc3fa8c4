#pragma once

#include <cstdint>

#include "kernels/elementwise/formula.h"

namespace nnferry::kernels {

// One element-wise operation on integers, which wrap around. Truth is a kUint8.
struct IntegerOperation {
  struct Operand {
    Formula::Type type = Formula::Type::kInt64;
    bool is_single = true;  // one element serves for all; otherwise they lie like the output's
  };

  Formula::Op op;  // kCopy, kNegate, kAbs, kAdd, kSubtract, kMultiply, kMin, kMax, a comparison or kWhere
  int operand_count;
  Operand operands[3];
  Formula::Type result;
};

void evaluate(const IntegerOperation& operation, const void* const* inputs, void* output, Range elements);

}  // namespace nnferry::kernels
