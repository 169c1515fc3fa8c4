#pragma once

#include <string>
#include <vector>

namespace nnferry::kernels {

// The instruction sets that were compiled in and that this processor has. Kernels use the first. A name that
// ends in _DOT includes the processor's dot products, and is followed by the same set without them.
std::vector<std::string> instruction_sets();

// The dot products of narrow numbers that the instruction set in use has.
struct alignas(2) DotProducts {
  bool bytes = false;  // AVX-512 VNNI, AVX-VNNI or Arm's SDOT
  bool bfloat16 = false;
};
DotProducts dot_products();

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
