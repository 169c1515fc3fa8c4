#pragma once

#include <cstdint>

#include "kernels/compact/compact_matrix.h"
#include "runtime/kernel.h"

// Steps on weights that are narrower than float32.
namespace nnferry::runtime {

// Reads a dense matrix, and the packed weights by which it is multiplied.
struct MultiplyCompact {
  kernels::CompactProduct product;

  Description describe() const;
  void run(const Call& call) const;
};

// Dequantizes some rows of a table.
struct GatherBlocks {
  enum Read : size_t { kIndices, kValues, kScales, kZeroPoints, kReads };

  kernels::StoredMatrix table;  // without its addresses
  int64_t indices;
  bool wide_indices;      // int64 rather than int32
  bool allows_any_index;  // one that is out of range gives zeros

  Description describe() const { return {"gather blocks"}; }
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
