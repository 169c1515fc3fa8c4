#pragma once

// Kernels that normalize each row of a dense matrix. The output may be the input.

#include <cstdint>

namespace nnferry::kernels {

void softmax(const float* input, int64_t rows, int64_t columns, float* output);
void log_softmax(const float* input, int64_t rows, int64_t columns, float* output);

// (x - mean) / sqrt(variance + epsilon) * scale + shift
struct RowNormalization {
  int64_t columns;
  double epsilon;
  bool centers;  // otherwise the mean is taken to be zero
};
// `scale` and `shift` have an element for each column, or are null.
void normalize_rows(const RowNormalization& normalization, const float* input, int64_t rows,
                    const float* scale, const float* shift, float* output);

}  // namespace nnferry::kernels
