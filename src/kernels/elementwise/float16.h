#pragma once

#include <cstdint>

namespace nnferry::kernels {

// Between float and the bits of IEEE half precision. Narrowing rounds to nearest even, and overflows to
// infinity.
void widen_float16(const uint16_t* input, int64_t count, float* output);
void narrow_to_float16(const float* input, int64_t count, uint16_t* output);

// The same for bfloat16.
void widen_bfloat16(const uint16_t* input, int64_t count, float* output);
void narrow_to_bfloat16(const float* input, int64_t count, uint16_t* output);

}  // namespace nnferry::kernels
