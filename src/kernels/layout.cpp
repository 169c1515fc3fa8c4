#include "kernels/layout.h"

#include <algorithm>

#include "kernels/float_buffer.h"

namespace nnferry::kernels {

void transpose(const float* input, int64_t rows, int64_t columns, float* output, Range some_rows,
               Range some_columns) {
  // Squares of whole cache lines, so that neither side fetches a line twice.
  constexpr int64_t kSide = kFloatsPerCacheLine;
  for (int64_t left = some_columns.begin; left < some_columns.end; left += kSide) {
    const int64_t right = std::min(left + kSide, some_columns.end);
    for (int64_t top = some_rows.begin; top < some_rows.end; top += kSide) {
      const int64_t bottom = std::min(top + kSide, some_rows.end);
      for (int64_t row = top; row < bottom; ++row) {
        for (int64_t column = left; column < right; ++column) {
          output[column * rows + row] = input[row * columns + column];
        }
      }
    }
  }
}

void copy_rows(const float* input, int64_t columns, float* output, int64_t output_stride, Range rows) {
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    std::copy_n(input + row * columns, columns, output + row * output_stride);
  }
}

}  // namespace nnferry::kernels
