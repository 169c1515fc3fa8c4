#pragma once

#include <optional>
#include <vector>

#include "verify/outputs/output_judge.h"
#include "verify/outputs/variation.h"
#include "verify/report.h"
#include "verify/samples/sample_search.h"

namespace nnferry {

// What the samples of one verification have shown of each output.
class OutputEvidence {
 public:
  // A `fixed` output is the same for all inputs, so one sample shows all of it.
  OutputEvidence(const Values& outputs, const ValueSet& fixed);

  // Comes first for each of so many given `samples`. It may turn a difference into agreement.
  void pool_labels(const std::vector<Datum>& expected, const std::vector<OutputRule>& rules, size_t samples,
                   std::vector<JudgedOutput>& judged);
  void add(const std::vector<Datum>& expected, const std::vector<JudgedOutput>& judged, SampleKind kind);
  // Drops the errors so far: an output that a failing sample does not reach cannot be said to agree.
  void forget();
  // Whether an output has not yet had two different values, and its first does not suffice.
  bool is_thin() const;
  // Adds the errors and, if nothing differs, what was left open.
  void conclude(Verification& report) const;

 private:
  struct Record {
    OutputError error;
    bool is_fixed = false;
    Variation variation;
    double label_shares = 0;
    int64_t clear = 0;  // these two count ordinary samples
    int64_t blurred = 0;
    bool was_rounded = false;
    int64_t compared = 0;
  };

  static std::optional<Problem> gap_of(const Record& record);

  std::vector<Record> records_;
  bool has_samples_ = false;
};

}  // namespace nnferry
