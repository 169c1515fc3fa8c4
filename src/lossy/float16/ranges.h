#pragma once

// How large and how small a model's values are on samples.

#include <cmath>
#include <unordered_map>

#include "base/tensors/datum.h"
#include "ir/model.h"
#include "verify/samples/sample_loop.h"

namespace nnferry::lossy {

// Of the magnitudes that are finite and not zero.
struct Range {
  double least = INFINITY;
  double peak = 0;

  void include(const Tensor& tensor);
  void include(const Range& other);
};

using Ranges = std::unordered_map<const Value*, Range>;

struct Survey {
  Ranges ranges;  // of every float32 value that a sample reached
  bool has_samples = false;
  bool knows_inputs = false;  // from real ones
};

// Runs the model on the given samples, or else on generated ones. It has no samples where the model
// cannot be run. Fails if the model does not accept a given one.
Survey survey(const Model& model, const GivenSamples& given);

}  // namespace nnferry::lossy
