#include "ir/stored_tensor.h"

#include <cstring>

#include "base/error.h"

namespace nnferry {
namespace {

// The file's size does not bound that of the dense tensor.
constexpr int64_t kMaxDenseBytes = int64_t{2} << 30;

Ints flat_positions(const SparseTensor& sparse) {
  const Tensor& indices = sparse.indices.tensor;
  const int64_t count = sparse.values.tensor.size();
  if (count == 0) return {};
  const Ints extents = indices.rank() == 1 ? Ints{element_count(sparse.shape)} : sparse.shape;
  const int64_t rank = std::ssize(extents);
  require(indices.size() == count * rank, "a sparse tensor of shape {} has {} values but indices of shape {}",
          to_string(sparse.shape), count, to_string(indices.shape()));
  const Elements<int64_t> coordinates = indices.as<int64_t>();
  Ints positions(count);
  for (int64_t i = 0; i < indices.size(); ++i) {
    const int64_t extent = extents[i % rank];
    require(coordinates[i] >= 0 && coordinates[i] < extent, "sparse index {} is outside [0, {})",
            coordinates[i], extent);
    positions[i / rank] = positions[i / rank] * extent + coordinates[i];
  }
  return positions;
}

}  // namespace

Tensor to_dense(const SparseTensor& sparse) {
  const Tensor& values = sparse.values.tensor;
  const int64_t count = element_count(sparse.shape);
  const int64_t width = values.dtype() == DType::kString ? sizeof(std::string) : byte_width(values.dtype());
  if (count > kMaxDenseBytes / width) {
    unsupported("made dense, a sparse tensor of shape {} is above the limit of {} GiB",
                to_string(sparse.shape), kMaxDenseBytes >> 30);
  }
  const Ints positions = flat_positions(sparse);
  if (values.dtype() == DType::kString) {
    std::vector<std::string> dense(count);
    for (size_t i = 0; i < positions.size(); ++i) dense[positions[i]] = values.strings()[i];
    return Tensor::from_strings(sparse.shape, std::move(dense));
  }
  const char* source = values.bytes().data();
  std::vector<char> dense(count * width);
  for (size_t i = 0; i < positions.size(); ++i)
    std::memcpy(&dense[positions[i] * width], source + i * width, width);
  return Tensor::from_bytes(values.dtype(), sparse.shape, Bytes::adopt(std::move(dense)));
}

}  // namespace nnferry
