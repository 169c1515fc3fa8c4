#include "verify/runs/expected_outputs.h"

#include "base/budget.h"
#include "verify/runs/graph_run.h"

namespace nnferry {

ExpectedOutputJudge::ExpectedOutputJudge(const Model& model, const std::optional<OutputRule>& rule)
    : model_(model),
      outputs_(output_values(*model.graph)),
      rules_(outputs_.size(), rule.value_or(OutputRule())) {}

IndependentRun& ExpectedOutputJudge::interpreter() {
  return interpreter_ ? *interpreter_ : interpreter_.emplace(runner_.emplace(model_), *model_.graph);
}

std::vector<Datum> ExpectedOutputJudge::run(const Feeds& feeds) {
  return interpreter().values(bind_inputs(*model_.graph, feeds), outputs_);
}

std::vector<JudgedOutput> ExpectedOutputJudge::judge(const Feeds& feeds, const std::vector<Datum>& expected,
                                                     const std::vector<Datum>& actual,
                                                     ComputedBy computed_by) {
  const auto perturbed = [&](Perturbation perturbation) {
    perturbation.rounds_activations = true;
    return interpreter().perturbed_values(bind_inputs(*model_.graph, feeds), outputs_, perturbation);
  };
  const auto unperturbed = [&] {
    if (computed_by == ComputedBy::kThisInterpreter) return actual;
    try {
      return run(feeds);
    } catch (const TooCostly&) {
      return std::vector<Datum>(outputs_.size());
    }
  };
  return judge_outputs(expected, actual, rules_, {perturbed, unperturbed});
}

}  // namespace nnferry
