#pragma once

// Whether numbers survive a change of their element type.

#include <optional>
#include <string>

#include "base/tensors/tensor.h"

namespace nnferry::edits {

// The first element that `type` cannot hold, as text. An integer must stay exact. A float may be rounded, but
// must be within the type's range.
std::optional<std::string> first_out_of_range(const Tensor& tensor, DType type);

// As `Tensor::cast`, but a number beyond the type's range becomes the nearest one within it.
Tensor saturating_cast(const Tensor& tensor, DType type);

}  // namespace nnferry::edits
