#include "kernels/simd/instruction_set.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "kernels/simd/targets.h"

namespace nnferry::kernels {

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets())
    names.emplace_back(hwy::TargetName(target));
  return names;
}

ScopedInstructionSet::ScopedInstructionSet(const std::string& name) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (name != hwy::TargetName(target)) continue;
    hwy::SetSupportedTargetsForTest(target);
    return;
  }
  const std::string available = fmt::format("{}", fmt::join(instruction_sets(), ", "));
  fail("instruction set '{}' is not available on this processor; use one of {}", name, available);
}

ScopedInstructionSet::~ScopedInstructionSet() { hwy::SetSupportedTargetsForTest(0); }

}  // namespace nnferry::kernels
