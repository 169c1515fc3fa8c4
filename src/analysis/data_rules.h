#pragma once

// What the standard asks of types and stored tensors. Each function gives the violation, or an empty text.

#include <string>

#include "ir/stored_tensor.h"
#include "ir/type.h"

namespace nnferry {

// An element type must not be newer than the model's IR version.
std::string version_violation(DType type, int64_t ir_version);
std::string version_violation(const Type& type, int64_t ir_version);

std::string sparse_violation(const SparseTensor& sparse);

}  // namespace nnferry
