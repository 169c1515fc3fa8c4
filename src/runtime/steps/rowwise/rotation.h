#pragma once

#include "kernels/rowwise/rotation.h"
#include "runtime/kernel.h"
#include "runtime/steps/gemm/matrices.h"

namespace nnferry::runtime {

// Reads the heads, cosines, sines, and int64 positions or an empty slot. Writes heads of the same layout.
struct RotatePairs {
  BatchSizes batch;  // items and heads
  Matrices heads;
  int64_t length;
  kernels::Rotation rotation;
  // From an item and a token to its position or, if there are none, to its row of angles.
  kernels::MatrixStrides tokens;
  int64_t table_rows;
  bool consecutive;  // only the first token's position is given; the others follow it

  Description describe() const { return {"rotate pairs"}; }
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
