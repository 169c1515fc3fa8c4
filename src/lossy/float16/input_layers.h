#pragma once

#include <vector>

#include "ir/model.h"

namespace nnferry::lossy {

// The nodes that see the inputs' own range, which is unknown: all nodes up to and including the first layer
// on each path. The nodes must be sorted.
std::vector<const Node*> nodes_on_raw_inputs(const Model& model);

}  // namespace nnferry::lossy
