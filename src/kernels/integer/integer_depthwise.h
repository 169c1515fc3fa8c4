#pragma once

#include "kernels/integer/integer_product.h"

namespace nnferry::kernels {

// The part of `multiply_integers` for depthwise weights.
void filter_integers(const IntegerProduct& product, const IntegerOperands& operands, Range lines);

}  // namespace nnferry::kernels
