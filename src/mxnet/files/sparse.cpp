#include "mxnet/files/sparse.h"

#include <algorithm>

#include "base/error.h"
#include "ir/stored_tensor.h"

namespace nnferry::mxnet {
namespace {

// This and the next function give the flat position of each stored value in the dense array.

Ints row_sparse_positions(const SparseArray& array) {
  require(!array.shape.empty(), "a row-sparse array has no rows");
  const int64_t width = element_count(array.shape, 1, std::ssize(array.shape));
  require(checked_multiply(array.indices.size(), width) == array.values.size(),
          "{} values do not fill {} rows of {}", array.values.size(), array.indices.size(), width);
  Ints positions;
  for (const int64_t row : array.indices.ints()) {
    require(row >= 0 && row < array.shape[0], "row {} is outside shape {}", row, to_string(array.shape));
    for (int64_t column = 0; column < width; ++column) positions.push_back(row * width + column);
  }
  return positions;
}

Ints csr_positions(const SparseArray& array) {
  const Ints starts = array.row_starts.ints();
  const Ints columns = array.indices.ints();
  require(array.shape.size() == 2 && std::ssize(starts) - 1 == array.shape[0] && starts.front() == 0 &&
              std::ranges::is_sorted(starts) && starts.back() == array.values.size() &&
              starts.back() == std::ssize(columns),
          "the row pointers of a CSR array do not fit its shape and values");
  Ints positions;
  for (int64_t row = 0; row < array.shape[0]; ++row) {
    for (int64_t entry = starts[row]; entry < starts[row + 1]; ++entry) {
      require(columns[entry] >= 0 && columns[entry] < array.shape[1], "column {} is outside shape {}",
              columns[entry], to_string(array.shape));
      positions.push_back(row * array.shape[1] + columns[entry]);
    }
  }
  return positions;
}

}  // namespace

Tensor Densifier::operator()(const SparseArray& array) {
  const DType dtype = array.values.dtype();
  bytes_ = checked_add(bytes_, raw_size(dtype, element_count(array.shape)));
  if (bytes_ > kMaxBytes) {
    unsupported("made dense, the sparse arrays take over {} GiB; the last has shape {}", kMaxBytes >> 30,
                to_string(array.shape));
  }
  if (array.values.size() == 0) return Tensor::zeros(dtype, array.shape);
  Ints positions = array.storage == Storage::kCsr ? csr_positions(array) : row_sparse_positions(array);
  return to_dense({.values = {array.values.reshaped({array.values.size()})},
                   .indices = {Tensor::vector(std::move(positions))},
                   .shape = array.shape});
}

}  // namespace nnferry::mxnet
