#include "kernels/simd/instruction_set.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/error.h"
#include "kernels/simd/targets.h"

namespace nnferry::kernels {
namespace {

// The best comes first.
std::vector<Processor> usable_processors() {
  std::vector<Processor> processors;
  for (const VectorSet vectors :
       {VectorSet::kAvx512, VectorSet::kAvx2, VectorSet::kSse4, VectorSet::kNeon, VectorSet::kPortable}) {
    if (!can_run({vectors})) continue;
    if (const Processor full = with_dot_products(vectors); full.dots.bytes) processors.push_back(full);
    processors.push_back({vectors});
  }
  for (Processor& processor : processors) processor.has_spare_adders = has_spare_adders(processor.vectors);
  return processors;
}

std::string name_of(Processor processor) {
  const char* name =
      processor.vectors == VectorSet::kNeon ? "NEON" : hwy::TargetName(highway_target(processor.vectors));
  return fmt::format("{}{}", name, processor.dots.bytes ? "_DOT" : "");
}

// Asking the processor takes microseconds in a virtual machine, so it is done once.
std::atomic<Processor> processor_in_use = usable_processors().front();
thread_local const Processor* processor_of_plans = nullptr;

}  // namespace

Processor running_processor() { return processor_in_use.load(std::memory_order_relaxed); }

Processor planned_processor() {
  return processor_of_plans != nullptr ? *processor_of_plans : running_processor();
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const Processor processor : usable_processors()) names.push_back(name_of(processor));
  return names;
}

ScopedInstructionSet::ScopedInstructionSet(const std::string& name) {
  const std::vector<std::string> names = instruction_sets();
  const auto found = std::ranges::find(names, name);
  require(found != names.end(), "instruction set '{}' is not available on this processor; use one of {}",
          name, fmt::format("{}", fmt::join(names, ", ")));
  processor_in_use = usable_processors()[found - names.begin()];
}

ScopedInstructionSet::~ScopedInstructionSet() { processor_in_use = usable_processors().front(); }

PlanningScope::PlanningScope(Processor processor)
    : processor_(processor), outer_(std::exchange(processor_of_plans, &processor_)) {}

PlanningScope::~PlanningScope() { processor_of_plans = outer_; }

}  // namespace nnferry::kernels
