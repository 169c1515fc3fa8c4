#pragma once

// Whether the outputs of two runs agree, apart from rounding.

#include <functional>
#include <optional>
#include <vector>

#include "verify/rounding/sensitivity.h"
#include "verify/runs/independent_run.h"

namespace nnferry {

struct OutputRule {
  std::optional<Tolerance> tolerance;  // by default that of the element type
  std::optional<Tolerance> limit;      // a larger error fails even if rounding explains it
  DType precision = DType::kFloat;     // whose rounding errors are simulated

  // The rule for a tolerance that the user chose. It is also the limit.
  static OutputRule within(double tolerance);
};

// Fails if it is negative or not finite.
void check_tolerance(std::optional<double> tolerance);

struct JudgedOutput {
  std::optional<Comparison> comparison;  // absent where a side is missing; it agrees if rounding explains it
  Explanation explanation = Explanation::kNone;
};

// Runs a model again on the same sample, to see whether its rounding explains a difference.
struct Reruns {
  std::function<std::vector<Datum>(Perturbation)> perturbed_values;
  // Set only if that model gave the actual values and not the expected ones. It returns them as computed by
  // the kernels of the perturbed runs.
  std::function<std::vector<Datum>()> unperturbed;
};

// Perturbed runs happen only if a value differs, and stop once every difference is explained.
std::vector<JudgedOutput> judge_outputs(const std::vector<Datum>& expected, const std::vector<Datum>& actual,
                                        const std::vector<OutputRule>& rules, const Reruns& reruns);

// The first output that differs, or nothing.
std::optional<Problem> first_difference(const Values& outputs, const std::vector<JudgedOutput>& judged);

}  // namespace nnferry
