#pragma once

#include <optional>

#include "base/tensors/dtype.h"
#include "runtime/steps/elementwise/numbers.h"

namespace nnferry::engine {

// Nothing for a type that C++ does not compute in.
std::optional<runtime::Number> number_type(DType dtype);

}  // namespace nnferry::engine
