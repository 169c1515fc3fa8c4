#pragma once

#include <string>
#include <vector>

#include "compiler/plan/constant_store.h"
#include "compiler/plan/obstacle.h"
#include "engine/precision.h"
#include "ir/model.h"
#include "runtime/standalone/executable.h"

namespace nnferry::compiler {

struct PlannedVariant {
  runtime::Variant variant;  // its constants are numbers in the store
  std::vector<DType> output_types;
  std::vector<FailingBranch> failing_branches;
};

// For the planned processor. The model's inputs must be tensors of fixed shapes. A node without steps is
// decomposed where it can be; otherwise this fails, and names each such node.
PlannedVariant plan_variant(const Model& model, EnginePrecision precision, ConstantStore& constants);

}  // namespace nnferry::compiler
