#pragma once

// Calibration: the ranges of a model's values on sample inputs.

#include <unordered_map>

#include "base/tensors/datum.h"
#include "ir/model.h"
#include "lossy/range.h"
#include "verify/samples/sample_loop.h"

namespace nnferry::lossy {

using Ranges = std::unordered_map<const Value*, Range>;

struct Calibration {
  Ranges ranges;  // of every float32 value that a sample reached
  bool has_samples = false;
  bool knows_inputs = false;  // the samples are real inputs, not generated ones
};

// Runs the model on the given samples, or else on generated ones. It has no samples where the model
// cannot be run. Fails if the model does not accept a given one.
Calibration calibrate(const Model& model, const GivenSamples& given);

}  // namespace nnferry::lossy
