#pragma once

#include <cstdint>

#include "kernels/rowwise/rowwise.h"
#include "runtime/kernel.h"

namespace nnferry::runtime {

struct Softmax {
  int64_t rows;
  int64_t columns;
  bool logarithm;

  Description describe() const;
  void run(const Call& call) const;
};

// Reads the input, the scale and the shift. The last two may be empty.
struct NormalizeRows {
  int64_t rows;
  kernels::RowNormalization normalization;

  Description describe() const;
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
