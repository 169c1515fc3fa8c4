#pragma once

#include <cstdint>

#include "kernels/gemm/matrix_view.h"
#include "kernels/simd/range.h"

namespace nnferry::kernels {

// c = factor * a * b, for operands that are not packed. All sizes are positive.
struct StridedProduct {
  int64_t rows;
  int64_t depth;
  int64_t columns;
  int64_t output_stride;
  float factor = 1;
};

// Computes a part of `c`. No result depends on how the work is cut into ranges.
void multiply(const StridedProduct& product, MatrixView a, MatrixView b, float* c, Range rows, Range columns);

// Copies a matrix into rows of `width` floats, padded with zeros.
void copy_padded(MatrixView from, int64_t rows, int64_t columns, int64_t width, float* to);

}  // namespace nnferry::kernels
