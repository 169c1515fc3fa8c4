#pragma once

// Products of floats with weights that are quantized in blocks. The weights are a matrix [n,k].

#include "ops/core/eval.h"
#include "ops/core/infer.h"
#include "ops/quant/bnb4_tables.h"

namespace nnferry {

// Y = A * transposed(weights) + bias, where weight = (B - zero_point) * scale.
//
// `infer` checks the operands by their numbers of elements, since older files store them flat:
//   B            n rows of `row_bytes()`, as bit_fields.h reads them; or no elements, for weights of zero
//   scales       n rows of `blocks()`
//   zero_points  floats like the scales, or n rows of `zero_point_row_bytes()` packed like B; if absent,
//                `middle_of_range(bits)`
//   g_idx        for each of the k columns, the block whose scale and zero point it takes; only `eval` checks
//                their range
struct MatMulNBits {
  enum Input : size_t { kA, kB, kScales, kZeroPoints, kBlockIndices, kBias };

  int64_t k;
  int64_t n;
  int64_t bits;
  int64_t block_size;
  // With 4, a runtime may round A to int8 in blocks. The reference kernel never does.
  int64_t accuracy_level;

  int64_t blocks() const { return ceil_div(k, block_size); }
  int64_t row_bytes() const { return checked_multiply(blocks(), block_size / 8 * bits); }
  int64_t zero_point_row_bytes() const { return ceil_div(blocks(), 8 / bits); }

  static MatMulNBits read(const Operands& op);
  void infer(Infer& c) const;
  void eval(Eval& c) const;
};

// Y = A * transposed(weights), or A * weights, where weight = table[B] * absmax. The blocks run through the
// flattened matrix, across the ends of its rows, and the first of a byte's two weights is in the high bits.
struct MatMulBnb4 {
  enum Input : size_t { kA, kB, kAbsmax };

  int64_t k;
  int64_t n;
  int64_t block_size;
  const Bnb4Table* table;
  bool transposes_weights;

  static MatMulBnb4 read(const Operands& op);
  void infer(Infer& c) const;
  void eval(Eval& c) const;
};

}  // namespace nnferry
