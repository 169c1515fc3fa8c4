#include "opset/rules.h"

#include <algorithm>
#include <utility>

namespace nnferry::opset {

#define NNFERRY_STEPS(name) Steps name##_steps();
#define NNFERRY_DECOMPOSITIONS(name) Decompositions name##_decompositions();
#include "opset/families.inc"
#undef NNFERRY_STEPS
#undef NNFERRY_DECOMPOSITIONS

namespace {

using StepKey = std::pair<std::string_view, int>;

StepKey step_key(const Step& step) { return {step.op, step.version}; }

struct Rules {
  Rules() {
#define NNFERRY_STEPS(name) std::ranges::copy(name##_steps(), std::back_inserter(steps));
#define NNFERRY_DECOMPOSITIONS(name) \
  std::ranges::copy(name##_decompositions(), std::back_inserter(decompositions));
#include "opset/families.inc"  // NOLINT(readability-duplicate-include)
    std::ranges::sort(steps, {}, step_key);
  }

  std::vector<Step> steps;
  std::vector<Decomposition> decompositions;
};

const Rules& rules() {
  static const Rules all;
  return all;
}

}  // namespace

std::span<const Step> all_steps() { return rules().steps; }

const Step* find_step(const Schema& newer) {
  const StepKey key = {newer.name, newer.version};
  const auto step = std::ranges::lower_bound(all_steps(), key, {}, step_key);
  return newer.domain.empty() && step != all_steps().end() && step_key(*step) == key ? &*step : nullptr;
}

const Decomposition* find_decomposition(const Schema& schema) {
  for (const Decomposition& decomposition : rules().decompositions) {
    if (decomposition.op == schema.name && decomposition.domain == schema.domain) return &decomposition;
  }
  return nullptr;
}

}  // namespace nnferry::opset
