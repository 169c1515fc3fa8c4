#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/tensors/tensor.h"
#include "formats/archive/unpack_limit.h"

namespace nnferry::mxnet {

struct NamedArray {
  std::string name;  // as stored, such as "arg:conv1_weight"; empty in a plain list of arrays
  Tensor tensor;
};

// The arrays of a .params file of any version, in the file's order and without the absent ones. Dense arrays
// stay in `contents`; sparse ones are made dense.
std::vector<NamedArray> read_params(const Bytes& contents, int64_t max_unpacked_bytes = kMaxUnpackedBytes);

// From MXNet's number for an element type.
DType dtype_from_flag(int64_t flag);

}  // namespace nnferry::mxnet
