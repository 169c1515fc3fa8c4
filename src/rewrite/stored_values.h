#pragma once

// Values whose contents lie in the file, as opposed to those that nodes compute.

#include <functional>

#include "ir/node.h"

namespace nnferry {

// Null unless the value is a constant tensor.
using ConstantLookup = std::function<const Tensor*(const Value*)>;

// The contents of a dense initializer or a Constant node, or null. They may be only an input's default.
const Tensor* stored_tensor(const Value* value);

// The contents of a stored value that is the same in every run, or null. Dequantized weights are not stored.
const Tensor* stored_constant(const Value* value);

}  // namespace nnferry
