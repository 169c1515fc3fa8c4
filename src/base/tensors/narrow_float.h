#pragma once

#include <cstdint>
#include <span>

#include "base/tensors/dtype.h"

namespace nnferry {

// Bit patterns of the floating-point types of 16 bits or fewer.
void decode_floats(DType type, std::span<const uint16_t> bits, double* values);
double decode_float(DType type, uint16_t bits);

// Rounds to nearest, ties to even (up for float8e8m0). What is too large becomes the largest finite value if
// `saturate` is set or the type has nothing else, otherwise infinity or, failing that, NaN.
void encode_floats(DType type, std::span<const double> values, bool saturate, uint16_t* bits);

}  // namespace nnferry
