#pragma once

#include "ir/model.h"

namespace nnferry::opset {

inline constexpr int kFirstIrVersionWithFunctions = 8;

// Gives the model the lowest IR version that can represent it. Version 3 lists initializers as graph inputs,
// which later versions treat as overridable defaults, so the input list is adjusted too. The facts must have
// been inferred.
void lower_ir_version(Model& model);

}  // namespace nnferry::opset
