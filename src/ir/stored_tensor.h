#pragma once

#include <string>

#include "base/tensors/tensor.h"
#include "ir/annotations.h"

namespace nnferry {

// A tensor as a model holds it: an initializer or an attribute.
struct StoredTensor {
  // Where the file kept the elements: in `raw_data`, in the list for their type, or in another file.
  enum class Encoding : uint8_t { kRaw, kTypedList, kExternal };

  Tensor tensor;
  std::string name;  // an initializer is written under the name of its Value instead
  Encoding encoding = Encoding::kRaw;
  Annotations annotations;
};

struct SparseTensor {
  StoredTensor values;
  StoredTensor indices;  // [count] positions in row-major order, or [count, rank] coordinates
  Ints shape;
  Annotations annotations;
};

// Fails on indices that do not fit.
Tensor to_dense(const SparseTensor& sparse);

}  // namespace nnferry
