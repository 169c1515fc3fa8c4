#pragma once

#include "opset/move_model.h"

namespace nnferry {

// Moves the model. A refusal ends with what would work instead.
opset::Moved retarget(const Model& model, const opset::Target& target);

}  // namespace nnferry
