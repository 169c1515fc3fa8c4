#pragma once

#include <string>
#include <vector>

#include "compiler/cpu.h"
#include "compiler/output/image.h"
#include "compiler/plan/link.h"
#include "compiler/plan/obstacle.h"
#include "engine/precision.h"
#include "ir/model.h"

namespace nnferry::compiler {

struct NamedPort {
  std::string name;
  DType dtype;
};

// All that the files of a library are made from.
struct CompiledModel {
  std::string name;
  Cpu cpu;
  std::vector<std::string> size_names;
  std::vector<NamedPort> inputs;
  std::vector<NamedPort> outputs;
  ConstantStore constants;
  LinkedModel linked;
  Image image;
  std::vector<std::vector<FailingBranch>> failing_branches;  // of each variant
};

// The model with its free sizes set to these values, in the order of their names.
struct FixedModel {
  Ints sizes;
  std::shared_ptr<const Model> model;
};

// Fills in a compiled model that has its name, its processor and the names of its sizes.
void plan_model(const std::vector<FixedModel>& variants, EnginePrecision precision, CompiledModel& compiled);

}  // namespace nnferry::compiler
