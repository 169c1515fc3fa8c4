#include "verify/runs/model_pair.h"

namespace nnferry {
namespace {

bool has_bodies(const Runner& runner, const Graph& graph) {
  for (const Node& node : graph.nodes()) {
    if (!runner.bodies_of(node).empty()) return true;
  }
  return false;
}

}  // namespace

ModelPair::ModelPair(const Model& first_model, const Model& second_model, bool is_piece,
                     const InterfaceChange& change)
    : pairing(first_model, second_model, is_piece, change),
      first(first_model),
      second(second_model),
      first_alone(first, pairing.first),
      second_alone(second, pairing.second) {}

Lockstep ModelPair::lockstep_run(const Feeds& feeds, Resync resync) {
  LockstepRules rules = lockstep_rules;
  rules.resync = resync;
  rules.unmatched = pairing.interface.outputs.names();
  rules.unmatched.insert(pairing.interface.retyped.begin(), pairing.interface.retyped.end());
  return run_in_lockstep(
      {first, pairing.first, pairing.first_inputs(feeds), pairing.first_outputs},
      {second, pairing.second, pairing.second_inputs(feeds), pairing.second_outputs, pairing.forwarded},
      rules);
}

// If the lockstep run passed no value from one model to the other, it also serves as the independent run of
// each.
PairRun ModelPair::run(const Feeds& feeds) {
  PairRun trial = {feeds};
  const bool needs_lockstep =
      !lockstep_rules.loose || has_bodies(first, pairing.first) || !first.obstacles().empty();
  if (needs_lockstep) trial.lockstep = lockstep_run(feeds, Resync::kWhereClose);
  const Lockstep* lockstep = trial.lockstep ? &*trial.lockstep : nullptr;
  trial.expected = lockstep != nullptr && !lockstep->has_made_up_values
                       ? lockstep->expected
                       : first_alone.values(pairing.first_inputs(feeds), pairing.first_outputs);
  trial.actual.resize(trial.expected.size());
  if (lockstep != nullptr && lockstep->failure) {
    trial.failure = lockstep->failure;
  } else if (lockstep != nullptr && !lockstep->has_made_up_values && !lockstep->was_resynced) {
    trial.actual = lockstep->actual;
  } else {
    try {
      trial.actual = second_alone.values(second_inputs(trial), pairing.second_outputs);
    } catch (const Error& error) {
      trial.failure = failure_of_second(error);
    }
  }
  return trial;
}

Bindings ModelPair::second_inputs(const PairRun& trial) const {
  Bindings inputs = pairing.second_inputs(trial.feeds);
  for (size_t position = 0; trial.lockstep && position < pairing.forwarded.size(); ++position) {
    const Value* input = pairing.forwarded[position].input;
    inputs[input] = *find_named(trial.lockstep->forwarded, input->name());
  }
  return inputs;
}

std::vector<JudgedOutput> ModelPair::judge(const Feeds& feeds, const Values& values,
                                           const std::vector<Datum>& expected,
                                           const std::vector<Datum>& actual,
                                           const std::vector<OutputRule>& rules) {
  const auto perturbed = [&](Perturbation which) {
    std::vector<Datum> moved = first_alone.perturbed_values(pairing.first_inputs(feeds), values, which);
    return values == pairing.first_outputs ? pairing.as_second_outputs(std::move(moved)) : moved;
  };
  return judge_outputs(expected, actual, rules, {perturbed});
}

}  // namespace nnferry
