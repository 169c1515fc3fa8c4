#pragma once

#include <cstdint>
#include <vector>

#include "kernels/gemm/attention.h"
#include "kernels/gemm/strided_product.h"
#include "runtime/kernel.h"

// Steps over batches of matrices, which are read and written in place through strides.
namespace nnferry::runtime {

using BatchSizes = std::vector<int64_t>;

struct Matrices {
  std::vector<int64_t> batch_strides;  // one for each batch axis; zero broadcasts
  kernels::MatrixStrides strides;

  // `index` counts through the batch.
  int64_t offset(int64_t index, const BatchSizes& batch) const;
  kernels::MatrixView view(const float* data, int64_t index, const BatchSizes& batch) const {
    return {data ? data + offset(index, batch) : nullptr, strides};
  }
};

// Reads both factors, and a matrix to add or an empty slot.
struct MultiplyMatrices {
  kernels::StridedProduct product;
  BatchSizes batch;
  Matrices a;
  Matrices b;
  kernels::MatrixStrides addend;
  float addend_factor = 1;

  Description describe() const;
  void run(const Call& call) const;
};

struct Attend {
  // The last two may be empty. The counts of valid keys are int64, one for each item of the first batch axis.
  enum Read : size_t { kQueries, kKeys, kValues, kMask, kValidKeys };

  kernels::Attention attention;
  BatchSizes batch;
  Matrices queries;
  Matrices keys;
  Matrices values;
  Matrices mask;
  Matrices output;
  int64_t past = 0;  // the keys before the first query, unless the valid ones are counted

  Description describe() const;
  void run(const Call& call) const;
};

// Appends to a KV cache: reads the new matrices and the dense cached ones, and writes each new one below its
// cached one.
struct AppendRows {
  BatchSizes batch;
  Matrices fresh;
  int64_t cached_rows;
  int64_t fresh_rows;
  int64_t columns;

  Description describe() const { return {"append rows"}; }
  void run(const Call& call) const;
};

// Turns bool or int32 flags into numbers to add to scores: zero for a positive flag.
struct MaskFromFlags {
  int64_t count;
  bool is_bool;
  float penalty;

  Description describe() const { return {"mask"}; }
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
