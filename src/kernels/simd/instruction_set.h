#pragma once

#include <string>
#include <vector>

namespace nnferry::kernels {

// The instruction sets that were compiled in and that this processor has. Kernels use the first.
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

}  // namespace nnferry::kernels
