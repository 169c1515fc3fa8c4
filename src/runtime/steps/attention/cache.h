#pragma once

#include "kernels/rowwise/rotation.h"
#include "runtime/steps/gemm/matrices.h"

// Steps that append to a key-value cache. Where it `grows`, its numbers of rows include the run's spare rows,
// and the buffer that is written holds the cached rows already.
namespace nnferry::runtime {

// Reads the new matrices and the dense cached ones, and writes each new one below its cached one.
struct AppendRows {
  BatchSizes batch;
  Matrices fresh;
  int64_t cached_rows;
  int64_t fresh_rows;
  int64_t columns;
  bool grows = false;

  Description describe() const { return {"append rows"}; }
  void run(const Call& call) const;
};

// What GroupQueryAttention does before it attends: it finds the length of each item, rotates the new queries
// and keys, and writes the cached rows that an item keeps, its new ones, and then zeros.
struct AppendGroupedHeads {
  enum Read : size_t {
    kQueries,
    kKeys,
    kValues,
    kPastKeys,
    kPastValues,
    kLastKeys,  // int32, for each item
    kTotal,     // int32
    kCosines,   // empty if nothing is rotated
    kSines,
    kPositions,  // int64, or empty
  };
  // The lengths are int64: the valid keys of each item, and then the kept ones of each.
  enum Write : size_t { kPresentKeys, kPresentValues, kLengths, kRotatedQueries };

  int64_t items;
  int64_t tokens;  // of each item
  int64_t heads;
  int64_t groups;
  int64_t query_stride;  // from one token to the next
  int64_t key_stride;
  int64_t cached_rows;
  int64_t present_rows;
  kernels::Rotation rotation;
  int64_t table_rows;
  int64_t positions_stride;  // from one item to the next
  bool grows = false;

  Description describe() const { return {"append heads"}; }
  void run(const Call& call) const;

 private:
  void find_lengths(const Call& call) const;
  int64_t position_of(const Call& call, int64_t item, int64_t token) const;
  void append(const Call& call, int64_t item, int64_t group) const;
};

}  // namespace nnferry::runtime
