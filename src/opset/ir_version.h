#pragma once

#include "ir/model.h"

namespace nnferry::opset {

inline constexpr int kFirstIrVersionWithFunctions = 8;

// Gives the model the lowest IR version that holds it. Version 3 lists weights as inputs and later ones would
// take those for defaults, so the list follows. The facts must be set.
void lower_ir_version(Model& model);

}  // namespace nnferry::opset
