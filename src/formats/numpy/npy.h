#pragma once

#include <string>

#include "base/bytes.h"
#include "base/tensors/tensor.h"

namespace nnferry {

bool is_npy(std::string_view contents);

// NumPy's format for one array, versions 1 to 3. Row-major little-endian numbers stay in `contents`.
Tensor read_npy(const Bytes& contents);

// The same for contents from `map_file`, which do not count against the memory budget.
Tensor map_npy(const Bytes& contents);

// A type that NumPy lacks becomes the smallest NumPy type that holds all its values.
std::string to_npy(const Tensor& tensor);
void write_npy(const std::string& path, const Tensor& tensor);

}  // namespace nnferry
