#pragma once

#include <optional>
#include <vector>

#include "verify/output_judge.h"
#include "verify/report.h"
#include "verify/sample_search.h"

namespace nnferry {

// What the samples of one verification have shown of each output.
class OutputEvidence {
 public:
  // A `fixed` output is the same for all inputs, so one sample shows all of it.
  OutputEvidence(const Values& outputs, const ValueSet& fixed);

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
    int64_t samples = 0;  // on which it held numbers that could be compared
    size_t first_value = 0;
    bool varies = false;      // from sample to sample
    bool has_spread = false;  // among the elements of the first
    bool is_single = false;
    bool was_nan = false;
    int64_t clear = 0;  // these two count ordinary samples
    int64_t blurred = 0;
    bool was_rounded = false;
    int64_t compared = 0;
  };

  static void note_value(Record& record, const Datum& value);
  static std::optional<Problem> gap_of(const Record& record);

  std::vector<Record> records_;
  bool has_samples_ = false;
};

}  // namespace nnferry
