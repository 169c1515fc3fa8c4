#pragma once

// Which instructions the kernels of this process use.

#include <string>
#include <vector>

#include "kernels/simd/processor.h"

namespace nnferry::kernels {

// The instruction sets that were compiled in and that this processor has. Kernels use the first. A name that
// ends in _DOT includes the processor's dot products, and is followed by the same set without them.
std::vector<std::string> instruction_sets();

// Restricts the whole process to one of instruction_sets() while it lives, for tests and benchmarks. Weights
// packed under one instruction set cannot be used under another.
class ScopedInstructionSet {
 public:
  explicit ScopedInstructionSet(const std::string& name);
  ~ScopedInstructionSet();
  ScopedInstructionSet(const ScopedInstructionSet&) = delete;
  ScopedInstructionSet& operator=(const ScopedInstructionSet&) = delete;
};

// While it lives, this thread plans and packs weights for that processor, which this machine need not have.
class PlanningScope {
 public:
  explicit PlanningScope(Processor processor);
  ~PlanningScope();
  PlanningScope(const PlanningScope&) = delete;
  PlanningScope& operator=(const PlanningScope&) = delete;

 private:
  Processor processor_;
  const Processor* outer_;
};

}  // namespace nnferry::kernels
