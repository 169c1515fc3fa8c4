#pragma once

#include <cstdint>
#include <cstring>

#include "kernels/simd/range.h"

namespace nnferry::kernels {

// output[column][row] = input[row][column] for the given part of a matrix of `rows` by `columns`. With
// channels for rows and pixels for columns it makes an image channels-last; the other way round undoes that.
void transpose(const float* input, int64_t rows, int64_t columns, float* output, Range some_rows,
               Range some_columns);

// to[column * to_stride + row] = from[row * from_stride + column]
void transpose_strided(const float* from, int64_t from_stride, float* to, int64_t to_stride, int64_t rows,
                       int64_t columns);

// For short runs, two overlapping copies of a fixed size cost less than a call of memcpy.
inline void copy_bytes(void* to, const void* from, size_t count) {
  const auto both_ends = [=](size_t size) {
    std::memcpy(to, from, size);
    std::memcpy(static_cast<char*>(to) + count - size, static_cast<const char*>(from) + count - size, size);
  };
  if (count > 64 || count < 4) {
    std::memcpy(to, from, count);
  } else if (count >= 32) {
    both_ends(32);
  } else if (count >= 16) {
    both_ends(16);
  } else if (count >= 8) {
    both_ends(8);
  } else {
    both_ends(4);
  }
}

// Copies `rows` of a dense matrix into a wider one.
void copy_rows(const float* input, int64_t columns, float* output, int64_t output_stride, Range rows);

}  // namespace nnferry::kernels
