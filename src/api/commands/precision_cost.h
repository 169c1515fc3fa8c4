#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/session.h"
#include "verify/outputs/compare.h"

namespace nnferry {

// The precision in which a session ran, and what that changed.
struct PrecisionCost {
  struct Output {
    std::string name;
    Comparison comparison;  // with the result in float32
  };

  EnginePrecision precision = EnginePrecision::kFloat32;
  std::vector<Output> outputs;  // empty in float32
};

// `results` came from a session that was given `options`, and ran in `used`. Adds a note if those differ.
PrecisionCost precision_cost(const std::shared_ptr<const Model>& model, SessionOptions options,
                             EnginePrecision used, const Feeds& inputs, const std::vector<Datum>& results,
                             std::vector<std::string>& notes);

}  // namespace nnferry
