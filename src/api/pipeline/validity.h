#pragma once

#include <vector>

#include "base/error.h"
#include "ir/model.h"

namespace nnferry {

struct Validity {
  std::vector<Problem> new_violations;  // of rules of ONNX that the original keeps
  std::vector<Problem> inherited_violations;
  Problem finding;  // what holds if there is no new one
};

// Readies a rewritten model for its file, and checks it without running it. Sets the facts of both.
Validity validity_of(Model& original, Model& result);

}  // namespace nnferry
