#pragma once

#include <cstdint>

#include "kernels/elementwise/formula.h"

namespace nnferry::kernels {

// One element-wise operation on integers, which wrap around. A bool is a kUint8.
struct IntegerOperation {
  struct Operand {
    Formula::Type type = Formula::Type::kInt64;
    bool is_scalar = true;  // a scalar; otherwise it has the layout of the output
  };

  Formula::Op op;  // kCopy, kNegate, kAbs, kAdd, kSubtract, kMultiply, kMin, kMax, a comparison or kWhere
  int operand_count;
  Operand operands[3];
  Formula::Type result;
};

void evaluate(const IntegerOperation& operation, const void* const* inputs, void* output, Range elements);

}  // namespace nnferry::kernels
