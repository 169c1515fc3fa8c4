#pragma once

#include <vector>

#include "base/error.h"
#include "ir/model.h"

namespace nnferry {

struct Validity {
  std::vector<Problem> new_violations;  // of ONNX rules that the original obeys
  std::vector<Problem> inherited_violations;
  Problem finding;  // what to report if there is no new violation
};

// Checks a rewritten model without running it. It first renames subgraph values that shadow outer ones and
// nodes that share a name, and resolves the operators as a reader of the file would. Sets the facts of both
// models.
Validity validity_of(Model& original, Model& result);

}  // namespace nnferry
