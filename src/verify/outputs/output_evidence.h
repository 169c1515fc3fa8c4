#pragma once

#include <optional>
#include <vector>

#include "verify/outputs/output_judge.h"
#include "verify/outputs/variation.h"
#include "verify/report.h"
#include "verify/samples/sample_search.h"

namespace nnferry {

// Collects, over all samples, each output's error and whether it varied enough for a difference to show.
class OutputEvidence {
 public:
  // A `fixed` output is the same for all inputs, so one sample shows all of it.
  OutputEvidence(const Values& outputs, const ValueSet& fixed);

  // Call it before `add`. For integer and string outputs, it applies the tolerance to all the given `samples`
  // together, which may turn one sample's difference into agreement.
  void pool_labels(const std::vector<Datum>& expected, const std::vector<OutputRule>& rules, size_t samples,
                   std::vector<JudgedOutput>& judged);
  void add(const std::vector<Datum>& expected, const std::vector<JudgedOutput>& judged, SampleKind kind);
  // Drops the errors so far. Call it on a failing sample, so that an output which that sample did not compute
  // is not reported as agreeing.
  void forget();
  // Whether some output has not varied yet, although it depends on the inputs.
  bool needs_more_samples() const;
  // Adds the errors to the report and, if nothing differs, the outputs that could not be verified.
  void conclude(Verification& report) const;

 private:
  struct Record {
    OutputError error;
    bool is_fixed = false;
    Variation variation;
    double label_shares = 0;
    int64_t clear = 0;  // these two count the samples that are not extreme
    int64_t ill_conditioned = 0;
    bool was_rounded = false;
    int64_t compared = 0;
  };

  static std::optional<Problem> gap_of(const Record& record);

  std::vector<Record> records_;
  bool has_samples_ = false;
};

}  // namespace nnferry
