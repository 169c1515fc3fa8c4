#pragma once

#include <vector>

#include "base/error.h"
#include "ir/model.h"

namespace nnferry {

// ONNX Runtime does not have every version of every operator, so a valid move to another opset can give a
// model that it no longer loads. Returns a note on the first node of each such operator.
std::vector<Problem> kernels_lost_in_move(const Model& before, const Model& after);

}  // namespace nnferry
