#include "kernels/simd/instruction_set.h"

#include <fmt/ranges.h>

#include <atomic>

#include "base/error.h"
#include "kernels/simd/targets.h"

#if HWY_ARCH_X86
#include <cpuid.h>
#elif HWY_ARCH_ARM_A64
#include <sys/auxv.h>
#endif

namespace nnferry::kernels {
namespace {

constexpr const char* kDotSuffix = "_DOT";

DotProducts dot_products_of([[maybe_unused]] int64_t target) {
#if HWY_ARCH_X86
  constexpr unsigned kExtendedFeatures = 7;
  unsigned first[4] = {};
  unsigned second[4] = {};
  __get_cpuid_count(kExtendedFeatures, 0, &first[0], &first[1], &first[2], &first[3]);
  __get_cpuid_count(kExtendedFeatures, 1, &second[0], &second[1], &second[2], &second[3]);
  if (target == HWY_AVX3) return {(first[2] & bit_AVX512VNNI) != 0, (second[0] & bit_AVX512BF16) != 0};
  if (target == HWY_AVX2) return {.bytes = (second[0] & bit_AVXVNNI) != 0};
#elif HWY_ARCH_ARM_A64
  if (target == HWY_NEON) return {.bytes = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0};
#endif
  return {};
}

DotProducts best_dot_products() { return dot_products_of(hwy::SupportedAndGeneratedTargets().front()); }

// Asking the processor takes microseconds in a virtual machine, so it is done once.
std::atomic<DotProducts> dot_products_in_use = best_dot_products();

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    const std::string name = hwy::TargetName(target);
    if (dot_products_of(target).bytes) names.push_back(name + kDotSuffix);
    names.push_back(name);
  }
  return names;
}

DotProducts dot_products() { return dot_products_in_use; }

ScopedInstructionSet::ScopedInstructionSet(const std::string& name) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    const std::string plain = hwy::TargetName(target);
    const DotProducts dots = name == plain + kDotSuffix ? dot_products_of(target) : DotProducts{};
    if (name != plain && !dots.bytes) continue;
    hwy::SetSupportedTargetsForTest(target);
    dot_products_in_use = dots;
    return;
  }
  const std::string available = fmt::format("{}", fmt::join(instruction_sets(), ", "));
  fail("instruction set '{}' is not available on this processor; use one of {}", name, available);
}

ScopedInstructionSet::~ScopedInstructionSet() {
  hwy::SetSupportedTargetsForTest(0);
  dot_products_in_use = best_dot_products();
}

}  // namespace nnferry::kernels
