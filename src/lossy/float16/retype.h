#pragma once

#include "lossy/float16/plan.h"

namespace nnferry::lossy {

// Changes these nodes to float16, and returns the number of Casts added. Every graph keeps the types of its
// inputs and outputs. A value that changes type gets a new name. The facts must be inferred again afterwards.
int64_t retype(Model& model, const NodeSet& converted);

}  // namespace nnferry::lossy
