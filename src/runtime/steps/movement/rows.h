#pragma once

#include <cstdint>

#include "runtime/kernel.h"

namespace nnferry::runtime {

// Reads a stack of tables, at any alignment, and the indices of the rows to take from each.
struct GatherRows {
  int64_t tables;
  int64_t rows;
  int64_t row_bytes;
  int64_t indices;
  bool wide_indices;              // int64 rather than int32
  bool rejects_negative = false;  // negative indices are errors

  Description describe() const { return {"gather"}; }
  void run(const Call& call) const;
};

// Reads a cache, new rows, and optionally the int64 write index of each item.
struct UpdateCache {
  int64_t items;
  int64_t tables;  // of each item
  int64_t capacity;
  int64_t new_rows;
  int64_t row_bytes;

  Description describe() const { return {"update cache"}; }
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
