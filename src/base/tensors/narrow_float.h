#pragma once

#include <cstdint>

#include "base/tensors/dtype.h"

namespace nnferry {

// Bit patterns of the floating-point types of 16 bits or fewer.
double decode_float(DType type, uint32_t bits);

// Rounds to nearest, ties to even (up for float8e8m0). What is too large becomes the largest finite value if
// `saturate` is set or the type has nothing else, otherwise infinity or, failing that, NaN.
uint32_t encode_float(DType type, double value, bool saturate);

}  // namespace nnferry
