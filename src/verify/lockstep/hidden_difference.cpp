#include "verify/lockstep/hidden_difference.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "verify/outputs/value_ranges.h"

namespace nnferry {
namespace {

// A difference is harmless if accumulated rounding explains it, if each model has the other's value under
// another name, or if the models only use different numbers for masking.
bool is_harmless(ModelPair& models, const PairRun& trial, const Divergence& divergence) {
  if (&divergence.ours->graph() != &models.pairing.first) return false;
  const Values ours = {divergence.ours};
  const std::vector<Datum> expected =
      models.first_alone.values(models.pairing.first_inputs(trial.feeds), ours);
  const std::vector<Datum> actual =
      models.second_alone.values(models.second_inputs(trial), {divergence.theirs});
  const std::optional<Comparison> comparison =
      models.judge(trial.feeds, ours, expected, actual, {{}}).front().comparison;
  if (!comparison) return false;
  const auto is_like = [](const Datum& model) {
    return [&model](const Evaluation& done) {
      return std::ranges::any_of(done.outputs,
                                 [&](const Datum& value) { return compare(model, value).agrees(); });
    };
  };
  return comparison->agrees() || differ_only_in_masks(expected.front(), actual.front()) ||
         (models.second_alone.any_node(models.second_inputs(trial), is_like(expected.front())) &&
          models.first_alone.any_node(models.pairing.first_inputs(trial.feeds), is_like(actual.front())));
}

}  // namespace

std::optional<Problem> hidden_difference(ModelPair& models, const PairRun& trial, Findings& notes) {
  std::set<std::string> differing;
  std::vector<const Divergence*> inner;
  for (const Divergence& divergence : trial.lockstep.value().divergences) {
    differing.insert(divergence.ours->name());
    if (!divergence.ours->is_output() || divergence.ours->graph().parent() != nullptr)
      inner.push_back(&divergence);
  }
  if (inner.empty()) return std::nullopt;
  const auto suspect = std::ranges::find_if(inner, &Divergence::used_alike);
  const auto is_known = [&](const Divergence& divergence) {
    return differing.contains(divergence.ours->name());
  };
  if (suspect == inner.end() ||
      !std::ranges::all_of(models.lockstep_run(trial.feeds, Resync::kWhereUsedAlike).divergences, is_known)) {
    notes.add(Code::kNote,
              fmt::format("{} names different values in the two models", quote(inner.front()->ours->name())));
    return std::nullopt;
  }
  if (is_harmless(models, trial, **suspect)) return std::nullopt;
  Problem problem = (*suspect)->problem;
  problem.what += ", although these inputs do not carry that to the outputs";
  return problem;
}

}  // namespace nnferry
