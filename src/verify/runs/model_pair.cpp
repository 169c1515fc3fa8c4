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

ModelPair::ModelPair(const Model& first_model, const Model& second_model, bool is_piece)
    : pairing(first_model, second_model, is_piece),
      first(first_model),
      second(second_model),
      first_alone(first, pairing.first),
      second_alone(second, pairing.second) {}

Lockstep ModelPair::walk(const Feeds& feeds, Resync resync) {
  LockstepRules rules = lockstep_rules;
  rules.resync = resync;
  return run_in_lockstep(
      {first, pairing.first, pairing.first_inputs(feeds), pairing.first_outputs},
      {second, pairing.second, pairing.second_inputs(feeds), pairing.second_outputs, pairing.borrowed},
      rules);
}

// A walk in lockstep that passed nothing from one model to the other is a run of each on its own.
Trial ModelPair::run(const Feeds& feeds) {
  Trial trial = {feeds};
  const bool needs_walk =
      !lockstep_rules.loose || has_bodies(first, pairing.first) || !first.obstacles().empty();
  if (needs_walk) trial.lockstep = walk(feeds, Resync::kWhereClose);
  const Lockstep* lockstep = trial.lockstep ? &*trial.lockstep : nullptr;
  trial.expected = lockstep != nullptr && !lockstep->has_made_up_values
                       ? lockstep->expected
                       : first_alone.values(pairing.first_inputs(feeds), pairing.first_outputs);
  trial.actual.resize(trial.expected.size());
  if (lockstep != nullptr && lockstep->failure) {
    trial.failure = lockstep->failure;
  } else if (lockstep != nullptr && !lockstep->has_made_up_values && !lockstep->has_joined) {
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

Bindings ModelPair::second_inputs(const Trial& trial) const {
  Bindings inputs = pairing.second_inputs(trial.feeds);
  for (size_t loan = 0; trial.lockstep && loan < pairing.borrowed.size(); ++loan) {
    const Value* input = pairing.borrowed[loan].input;
    inputs[input] = *find_named(trial.lockstep->borrowed, input->name());
  }
  return inputs;
}

std::vector<JudgedOutput> ModelPair::judge(const Feeds& feeds, const Values& values,
                                           const std::vector<Datum>& expected,
                                           const std::vector<Datum>& actual,
                                           const std::vector<OutputRule>& rules) {
  const auto probe = [&](Probe which) {
    return first_alone.probe(pairing.first_inputs(feeds), values, which);
  };
  return judge_outputs(expected, actual, rules, {probe});
}

}  // namespace nnferry
