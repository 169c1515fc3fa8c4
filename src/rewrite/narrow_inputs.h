#pragma once

#include <span>

#include "ir/model.h"
#include "rewrite/input_choice.h"

namespace nnferry {

// Fixes or renames free sizes of the model's inputs, and declares the outputs' shapes that follow. Fails if a
// choice contradicts an input's declaration or the graph.
void narrow_inputs(Model& model, std::span<const InputChoice> choices);

}  // namespace nnferry
