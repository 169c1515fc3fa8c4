#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/datum.h"
#include "base/error.h"
#include "verify/outputs/output_judge.h"
#include "verify/samples/sample_loop.h"

namespace nnferry {

// Something outside nnferry that knows a model's outputs: a recording, or the real framework.
struct Witness {
  std::string name;  // "MXNet 1.9.1"
  // For inputs that are named as in the model: its outputs in order, each omitted where it is not known.
  // Fails where the witness rejects the inputs.
  std::function<std::vector<Datum>(const Feeds& inputs)> outputs;
  // The first layer that differs on these inputs, if the witness can tell. May be empty.
  std::function<std::optional<Problem>(const Feeds& inputs)> locate;
};

// Runs the model, whose facts should be set, and compares its outputs with the witness's. Fails
// if either rejects a given sample.
Verification verify_against(const Model& model, const Witness& witness, const GivenSamples& given,
                            const std::optional<OutputRule>& rule = {});

}  // namespace nnferry
