#pragma once

#include "base/tensors/tensor.h"

namespace nnferry::mxnet {

// MXNet's numbers for the ways to store an array.
enum class Storage : int32_t { kDense = 0, kRowSparse = 1, kCsr = 2 };

struct SparseArray {
  Storage storage;
  Ints shape;
  Tensor values;
  Tensor indices;     // of the stored rows, or for CSR the column of each value
  Tensor row_starts;  // for CSR
};

// Converts the sparse arrays of one file to dense ones. A small file can describe huge arrays, so their total
// size is limited.
class Densifier {
 public:
  Tensor operator()(const SparseArray& array);

 private:
  static constexpr int64_t kMaxBytes = int64_t{2} << 30;
  int64_t bytes_ = 0;
};

}  // namespace nnferry::mxnet
