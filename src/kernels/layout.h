#pragma once

#include <cstdint>

#include "kernels/range.h"

namespace nnferry::kernels {

// output[column][row] = input[row][column] for the given part of a matrix of `rows` by `columns`. With
// channels for rows and pixels for columns it makes an image channels-last; the other way round undoes that.
void transpose(const float* input, int64_t rows, int64_t columns, float* output, Range some_rows,
               Range some_columns);

// Copies `rows` of a dense matrix into a wider one.
void copy_rows(const float* input, int64_t columns, float* output, int64_t output_stride, Range rows);

}  // namespace nnferry::kernels
