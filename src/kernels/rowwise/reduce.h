#pragma once

#include <cstdint>
#include <vector>

#include "kernels/simd/range.h"

// Kernels that work along the middle axis of [outer][length][inner].
namespace nnferry::kernels {

enum class Reduction { kSum, kMean, kMax, kMin, kSumSquare, kL1, kL2 };  // each propagates NaN

// Computes a range of the output [outer][inner].
void reduce(Reduction reduction, const float* input, int64_t length, int64_t inner, float* output,
            Range results);

struct ExtremeSearch {
  bool largest;
  bool prefer_last;
};

// The same for ArgMax and ArgMin. NaN counts as more extreme than any number.
void find_extreme(ExtremeSearch search, const float* input, int64_t length, int64_t inner, int64_t* output,
                  Range results);

// Each index of the output's axis is a weighted sum of indices of the input's.
struct AxisFilter {
  struct Tap {
    int64_t index;
    float weight;
  };
  int64_t input_length;
  std::vector<Tap> taps;
  std::vector<Range> taps_of_output;  // none is empty
};

// Computes a range of the rows of [outer * output length][inner].
void filter_axis(const AxisFilter& filter, const float* input, int64_t inner, float* output, Range rows);

// The mean of each of some columns of a matrix, and the sum of its squared deviations from that.
void column_moments(const float* input, int64_t rows, int64_t stride, int64_t columns, double* means,
                    double* squares);

}  // namespace nnferry::kernels
