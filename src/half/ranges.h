#pragma once

// How large and how small a model's values are on samples.

#include <cmath>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/datum.h"
#include "ir/model.h"

namespace nnferry::half {

// Of the magnitudes that are finite and not zero.
struct Range {
  double least = INFINITY;
  double peak = 0;

  void include(const Tensor& tensor);
  void include(const Range& other);
};

using Ranges = std::unordered_map<const Value*, Range>;

struct Sample {
  Feeds feeds;
  std::vector<Datum> outputs;
};

struct Survey {
  std::vector<Sample> samples;
  Ranges ranges;         // of every float32 value that a sample reached
  std::string obstacle;  // why there is no sample
};

// Runs the model on `inputs`, or else on generated ones. Fails if it does not accept the given inputs.
Survey survey(const Model& model, const std::optional<Feeds>& inputs);

}  // namespace nnferry::half
