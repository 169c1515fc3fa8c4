#pragma once

#include <array>
#include <cstdint>

#include "kernels/elementwise/formula.h"

namespace nnferry::kernels {

// One element-wise operation on integers, which wrap around. A bool is a kUint8.
struct IntegerOperation {
  struct Operand {
    Formula::Type type = Formula::Type::kInt64;
    bool is_scalar = true;  // a scalar; otherwise it has the layout of the output
  };

  Formula::Op op;  // kCopy, kNegate, kAbs, arithmetic, kMin, kMax, a comparison or kWhere
  int operand_count;
  std::array<Operand, 3> operands;
  Formula::Type result;
};

// `evaluate` must not be called then.
bool divides_by_zero(const IntegerOperation& operation, const void* divisors, int64_t size);
void evaluate(const IntegerOperation& operation, const void* const* inputs, void* output, Range elements);

}  // namespace nnferry::kernels
