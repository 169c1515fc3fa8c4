#pragma once

#include <span>

#include "base/tensors/datum.h"
#include "ir/node.h"

namespace nnferry {

// Backpropagates through one node: from the gradient of its only output, computes the gradient of the input
// at `position`. Gradients are doubles. Refuses an operator whose derivative it does not know.
Tensor input_gradient(const Node& node, std::span<const Datum> inputs, const Tensor& output,
                      const Tensor& output_gradient, size_t position);

}  // namespace nnferry
