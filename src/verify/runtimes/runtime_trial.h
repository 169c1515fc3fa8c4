#pragma once

// Whether a real runtime gives a model's outputs.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "verify/runtimes/real_runtime.h"

namespace nnferry {

struct RuntimeFailure {
  RuntimeRun::Ending ending;  // kRan: it gave wrong values
  std::string detail;
  size_t sample = 0;
  size_t output = 0;

  std::string_view verb() const;  // "refuses", "crashes on", "hangs on" or "miscomputes"
};

// The error that the arithmetic of the runtime and of the model explains, as a share of an output's largest
// magnitude. A model that quantizes its values amplifies the last digit to a whole step.
double tolerance_in(const RealRuntime& runtime, const Model& model);

// Runs the samples within a time limit that grows with the model.
RuntimeRun run_in_time(RealRuntime& runtime, const Model& model, std::span<const Feeds> samples);

// One failure if the model did not run, and otherwise one for each output of each sample that differs.
// `expected` has the outputs of each sample; those that are omitted are not compared.
std::vector<RuntimeFailure> failures_of(const RuntimeRun& run, const Graph& graph,
                                        std::span<const std::vector<Datum>> expected, double tolerance);

}  // namespace nnferry
