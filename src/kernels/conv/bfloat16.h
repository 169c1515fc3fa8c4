#pragma once

#include <cstdint>

#include "kernels/conv/convolution.h"

// Convolutions and matrix products of float tensors that round both factors to bfloat16, and sum in float32.
// Only for dot_products().bfloat16. What each window sees is rounded into a row, and those rows are
// multiplied.
namespace nnferry::kernels {

// Whether there is such a kernel for the convolution, and it is faster than the direct one in float32.
bool gains_from_bfloat16(const Convolution& convolution);

// The layout of the same weights as pairs: its channels count words, and run through all taps.
PackedLayout bfloat16_layout(const PackedLayout& floats);
// Writes bfloat16_layout(floats).only(panel).
void pack_bfloat16_panel(const PackedLayout& floats, const WeightSource& source, int64_t panel,
                         float* packed);

// The same from `depth` rows of floats, each of `width` filters. `packed` may be `rows`.
void pack_bfloat16_rows(const float* rows, int64_t depth, int64_t width, float* packed);

int64_t bfloat16_scratch_floats(const Convolution& convolution);

// As `convolve`. `scratch` starts on a cache line.
void convolve_in_bfloat16(const Convolution& convolution, const float* input, const float* packed_weights,
                          const Epilogue& epilogue, float* output, Range pixels, Range panels,
                          float* scratch);

}  // namespace nnferry::kernels
