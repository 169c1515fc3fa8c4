#pragma once

#include "opset/move_model.h"

namespace nnferry {

// Moves the model to the target opset. If that is refused, the error ends with the options that would work.
opset::Moved retarget(const Model& model, const opset::Target& target);

}  // namespace nnferry
