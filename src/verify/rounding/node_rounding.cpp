#include "verify/rounding/node_rounding.h"

#include <algorithm>

#include "verify/rounding/jitter.h"
#include "verify/rounding/sensitivity.h"

namespace nnferry {
namespace {

// Later operands up to this size are settings, such as Resize's scales, and not data.
constexpr int64_t kLargestSetting = 8;

// The step is large enough to also cover the rounding of nodes that a rewrite merged into this one.
double step_for(DType dtype) { return (bit_width(dtype) > 16 ? 32 : 2) * unit_roundoff(dtype); }

Bindings jittered_operands(const Evaluation& evaluation, int perturbation) {
  const Node& node = *evaluation.node;
  if (requantizes(node)) return with_jittered_scales(evaluation.operands, perturbation);
  Bindings operands = evaluation.operands;
  for (auto& [value, datum] : operands) {
    if (datum.kind() != Kind::kTensor || value->fact.constant) continue;
    const size_t position = std::ranges::find(node.inputs(), value) - node.inputs().begin();
    const bool stays = position > 0 && (perturbation < 2 || datum.tensor().size() <= kLargestSetting);
    if (!stays) datum = jittered(datum, step_for(datum.dtype()), perturbation, position);
  }
  return operands;
}

Datum perturbed_output(Runner& runner, const Evaluation& evaluation, size_t position, int perturbation) {
  try {
    return runner.evaluate(*evaluation.node, jittered_operands(evaluation, perturbation)).outputs[position];
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

Tolerance local_tolerance(DType dtype) {
  return dtype == DType::kFloat || dtype == DType::kDouble ? Tolerance{2e-4, 2e-5} : default_tolerance(dtype);
}

bool rounding_explains(Runner& runner, const Evaluation& evaluation, size_t position, const Datum& other,
                       Tolerance tolerance) {
  const Datum& own = evaluation.outputs[position];
  if (own.kind() != other.kind() || other.dtype() != own.dtype()) return false;
  Sensitivity sensitivity(own, other, tolerance);
  for (int perturbation = 0; perturbation < kPerturbations; ++perturbation) {
    sensitivity.add(perturbed_output(runner, evaluation, position, perturbation));
    if (perturbation % 2 == 1 && sensitivity.explanation(Spread::kEachElement) != Explanation::kNone)
      return true;
  }
  return false;
}

}  // namespace nnferry
