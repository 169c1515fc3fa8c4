#pragma once

// Running two models on one sample.

#include <optional>
#include <vector>

#include "verify/lockstep/lockstep.h"
#include "verify/outputs/output_judge.h"
#include "verify/runs/independent_run.h"
#include "verify/runs/pairing.h"

namespace nnferry {

struct PairRun {
  const Feeds& feeds;
  std::optional<Lockstep> lockstep;
  std::vector<Datum> expected;  // the outputs of each model on its own
  std::vector<Datum> actual;
  std::optional<Problem> failure;  // of the second model
};

struct ModelPair {
  ModelPair(const Model& first_model, const Model& second_model, bool is_piece,
            const InterfaceChange& change);

  // Fails where the first model does.
  PairRun run(const Feeds& feeds);
  Lockstep lockstep_run(const Feeds& feeds, Resync resync);
  // Compares `values` of the first model with their counterparts, allowing for the first model's rounding.
  std::vector<JudgedOutput> judge(const Feeds& feeds, const Values& values,
                                  const std::vector<Datum>& expected, const std::vector<Datum>& actual,
                                  const std::vector<OutputRule>& rules);

  Bindings second_inputs(const PairRun& trial) const;

  Pairing pairing;
  Runner first;
  Runner second;
  IndependentRun first_alone;
  IndependentRun second_alone;
  LockstepRules lockstep_rules;
};

}  // namespace nnferry
