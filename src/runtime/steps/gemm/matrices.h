#pragma once

#include <cstdint>
#include <vector>

#include "kernels/gemm/strided_product.h"
#include "runtime/kernel.h"

// Steps over batches of matrices, which are read and written in place through strides.
namespace nnferry::runtime {

using BatchSizes = std::vector<int64_t>;

int64_t count_of(const BatchSizes& batch);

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

}  // namespace nnferry::runtime
