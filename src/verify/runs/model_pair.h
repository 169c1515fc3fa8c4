#pragma once

// Running two models on one sample.

#include <optional>
#include <vector>

#include "verify/outputs/output_judge.h"
#include "verify/runs/lockstep.h"
#include "verify/runs/pairing.h"
#include "verify/runs/solo_run.h"

namespace nnferry {

struct Trial {
  const Feeds& feeds;
  std::optional<Lockstep> lockstep;
  std::vector<Datum> expected;  // the outputs of each model on its own
  std::vector<Datum> actual;
  std::optional<Problem> failure;  // of the second model
};

struct ModelPair {
  ModelPair(const Model& first_model, const Model& second_model, bool is_piece);

  // Fails where the first model does.
  Trial run(const Feeds& feeds);
  Lockstep walk(const Feeds& feeds, Resync resync);
  // Compares `values` of the first model with their counterparts, apart from that model's rounding.
  std::vector<JudgedOutput> judge(const Feeds& feeds, const Values& values,
                                  const std::vector<Datum>& expected, const std::vector<Datum>& actual,
                                  const std::vector<OutputRule>& rules);

  Bindings second_inputs(const Trial& trial) const;

  Pairing pairing;
  Runner first;
  Runner second;
  SoloRun first_alone;
  SoloRun second_alone;
  LockstepRules lockstep_rules;
};

}  // namespace nnferry
