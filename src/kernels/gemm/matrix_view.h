#pragma once

#include <cstdint>

namespace nnferry::kernels {

// The strides of a matrix's rows and columns, in floats. A stride of zero broadcasts.
struct MatrixStrides {
  int64_t row = 0;
  int64_t column = 0;
};

struct MatrixView {
  const float* data = nullptr;
  MatrixStrides strides;

  MatrixView from(int64_t row, int64_t column) const {
    return {data + row * strides.row + column * strides.column, strides};
  }
};

}  // namespace nnferry::kernels
