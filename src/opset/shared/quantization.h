#pragma once

// What the steps and decompositions of quantized operators share.

#include <optional>

#include "opset/rewrite.h"

namespace nnferry::opset {

// Whether a scale or zero point is known to be one value.
bool is_single(Term parameter);
Term as_scalar(Term parameter);

// Casts to a type that can represent every value. A constant of a type that old opsets lack is converted at
// once, so that the type does not remain in the model.
Term widened(Term x, DType to);

// Of a QuantizeLinear node: the type of its quantized values, and the one in which it divides.
DType quantized_type(Rewrite& quantize);
DType division_type(Rewrite& quantize);

}  // namespace nnferry::opset
