#pragma once

#include "ir/model.h"

namespace nnferry {

// Replaces every call of a local function by its body, and removes the functions. The facts must be inferred
// again afterwards. Fails, before any change, on recursion or past the limits.
void inline_functions(Model& model);

}  // namespace nnferry
