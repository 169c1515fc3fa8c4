#pragma once

// Kernels that normalize each row of a dense matrix. The output may be the input.

#include <cstdint>
#include <optional>

namespace nnferry::kernels {

void softmax(const float* input, int64_t rows, int64_t columns, float* output);
void log_softmax(const float* input, int64_t rows, int64_t columns, float* output);

// Where attention operators differ from a plain Softmax.
struct Masking {
  bool overrides_scores = false;      // minus infinity in the mask replaces any score, even NaN
  bool zeroes_masked_rows = false;    // a row of nothing but minus infinity becomes zeros rather than NaN
  std::optional<float> future_score;  // if given, it replaces the scores after the visible ones
};

// Softmax of scores * factor + mask, in place, over the first `visible` scores; the others become zero.
struct ScoreRow {
  int64_t size;
  int64_t visible;
  float factor = 1;
  const float* mask = nullptr;
  Masking masking;
};
// The result is not normalized: the caller multiplies by the returned factor, which is cheaper after the
// product with the values.
float weigh_scores(const ScoreRow& row, float* scores);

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
