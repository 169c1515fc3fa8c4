#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/tensors/datum.h"
#include "verify/outputs/output_judge.h"
#include "verify/samples/sample_loop.h"

namespace nnferry {

// A source of expected outputs from outside nnferry: a recording, or the real framework.
struct ExternalReference {
  std::string name;  // "MXNet 1.9.1"
  // Returns the outputs in the model's order, each omitted if it is not known. The inputs are named as in the
  // model. Fails if the reference rejects them.
  std::function<std::vector<Datum>(const Feeds& inputs)> outputs;
  // The first layer that differs on these inputs, if the reference can tell. The function may be unset.
  std::function<std::optional<Problem>(const Feeds& inputs)> locate;
};

// Runs the model, whose facts should be set, and compares its outputs with the reference's. Fails if either
// rejects a given sample.
Verification verify_against(const Model& model, const ExternalReference& reference, const GivenSamples& given,
                            const std::optional<OutputRule>& rule = {});

}  // namespace nnferry
