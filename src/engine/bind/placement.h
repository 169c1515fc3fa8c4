#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/tensors/tensor.h"
#include "ir/node.h"
#include "kernels/elementwise/formula.h"
#include "kernels/movement/view.h"
#include "runtime/plan.h"

namespace nnferry::engine {

// Where the elements of a tensor are in memory: a slot, an offset, and the strides of each axis.
struct Placement {
  runtime::Slot slot;
  std::vector<kernels::View::Loops> axes;
  int64_t offset = 0;  // in elements

  // Of a contiguous tensor, with the axes nested in `order`.
  static Placement dense(runtime::Slot slot, const Ints& shape, const Ints& order);

  kernels::View view() const { return kernels::View::joined(axes, offset); }
  Placement transposed(const Ints& order) const;
  Placement broadcast_to(const Ints& shape) const;
};

// Nothing for a type that element-wise kernels cannot read.
std::optional<kernels::Formula::Type> formula_type(DType dtype);

// An element-wise result that no step computes yet, so that the node that uses it can extend the formula.
struct Expression {
  // In an instruction, operand i >= 0 is the result of instruction i, and operand -1 - i is input i.
  std::vector<const Value*> inputs;
  std::vector<kernels::Formula::Instruction> instructions;
  std::string ops;  // for the profile
};

}  // namespace nnferry::engine
