#pragma once

// Whether the outputs of two runs agree, apart from rounding.

#include <functional>
#include <optional>
#include <vector>

#include "verify/rounding/reach.h"
#include "verify/runs/solo_run.h"

namespace nnferry {

struct OutputRule {
  std::optional<Tolerance> tolerance;  // by default that of the element type
  std::optional<Tolerance> limit;      // past which not even rounding is an excuse
  DType precision = DType::kFloat;     // of the rounding

  // Nothing excuses an error past a tolerance that the user chose.
  static OutputRule within(double tolerance);
};

// Fails on one that is no share.
void check_tolerance(std::optional<double> tolerance);

struct JudgedOutput {
  std::optional<Comparison> comparison;  // absent where a side is missing; it agrees if rounding explains it
  Explanation explanation = Explanation::kNone;
};

// The model whose rounding may explain a difference, on one sample.
struct Rounding {
  std::function<std::vector<Datum>(Probe)> probe;
  // Set where that model is the one that gave the actual values: those, as `probe` computes them.
  std::function<std::vector<Datum>()> own_values;
};

// Probes run only where a value differs, and until all are explained.
std::vector<JudgedOutput> judge_outputs(const std::vector<Datum>& expected, const std::vector<Datum>& actual,
                                        const std::vector<OutputRule>& rules, const Rounding& rounding);

// The first output that differs, or nothing.
std::optional<Problem> first_difference(const Values& outputs, const std::vector<JudgedOutput>& judged);

}  // namespace nnferry
