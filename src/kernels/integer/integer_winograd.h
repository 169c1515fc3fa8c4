#pragma once

#include "kernels/integer/integer_product.h"

// Winograd's F(4x4, 3x3) in integers, which needs a quarter of the multiplications and is still exact.
// Transformed inputs and weights fit int16. Their sums wrap around in int32, and come out 576 times too
// large. Multiplying by the inverse of 9 modulo 2^32 and shifting by 6 bits undoes that, for results of up to
// 26 bits.
namespace nnferry::kernels {

// For IntegerFilters::takes_winograd, given a window of 3x3 without stride or dilation. It is false where the
// processor has a dot product of bytes, which is twice as fast as that of int16.
bool suits_integer_winograd(const IntegerFilters& filters, const IntegerWeights& weights);

// The part of `multiply_integers` for a product that `uses_winograd`.
void convolve_integer_winograd(const IntegerProduct& product, const IntegerOperands& operands, Range lines,
                               Range panels);

}  // namespace nnferry::kernels
