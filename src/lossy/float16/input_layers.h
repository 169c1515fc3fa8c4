#pragma once

#include <vector>

#include "ir/model.h"

namespace nnferry::lossy {

// The nodes that see the inputs at their own range, which may be anything: the arithmetic on them, up to and
// including the first layer on each way. The nodes must be sorted.
std::vector<const Node*> nodes_on_raw_inputs(const Model& model);

}  // namespace nnferry::lossy
