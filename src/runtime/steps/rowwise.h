#pragma once

#include <cstdint>

#include "kernels/rowwise.h"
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

// Reads a stack of tables, at any alignment, and the indices of the rows to take from each.
struct GatherRows {
  int64_t tables;
  int64_t rows;
  int64_t row_bytes;
  int64_t indices;
  bool wide_indices;       // int64 rather than int32
  bool takes_ids = false;  // which do not count from the end

  Description describe() const { return {"gather"}; }
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
