#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verify/interface/interface_change.h"
#include "verify/runtimes/runtime_trial.h"
#include "verify/samples/sample_loop.h"

namespace nnferry {

// What a real runtime made of a result.
struct RuntimeVerdict {
  Verification findings;  // without the failure
  std::optional<RuntimeFailure> failure;
  Feeds failing_sample;      // named as in the result
  bool is_rounding = false;  // rounding in the runtime's precision moves the original's output as far
};

// A few samples of the original, with its outputs from the reference interpreter. They are computed once,
// and serve every result that is tried.
class RuntimeReference {
 public:
  // The facts of `original` should be set. Fails if it rejects a given sample.
  RuntimeReference(Model original, const GivenSamples& given);

  // `tolerance` replaces that of `tolerance_in`.
  RuntimeVerdict judge(RealRuntime& runtime, const Model& result, const InterfaceChange& interface,
                       std::optional<double> tolerance);

 private:
  struct Sample {
    Feeds inputs;
    std::vector<Datum> outputs;
  };

  std::vector<Datum> outputs_for(const Feeds& inputs) const;
  std::vector<Datum> as_outputs_of(const Graph& result, const PortChanges& changes,
                                   const std::vector<Datum>& outputs) const;
  bool rounding_explains(const RuntimeFailure& failure, const RealRuntime& runtime, const Graph& result,
                         const PortChanges& changes, double tolerance) const;

  Model original_;
  std::vector<Sample> samples_;
  std::string summary_;
  Findings gaps_;
};

}  // namespace nnferry
