#pragma once

// What verification found, and the verdict that follows from it.

#include <array>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/codes.h"
#include "base/error.h"
#include "verify/outputs/compare.h"

namespace nnferry {

enum class Verdict { kPassed, kFailed, kNotVerified };

std::string_view name_of(Verdict verdict);  // "passed", "failed", "not verified"

struct OutputError {
  std::string name;
  std::string type;
  std::optional<Comparison> worst;  // over all samples; absent where it could not be computed
};

// A list of findings in the order of their addition, without duplicates.
class Findings {
 public:
  void add(Problem finding);
  void add(Code code, std::string what, Remedy remedy = {});
  void add(const Findings& more);
  // For plain-text notes from lower layers, which have no code.
  void add_notes(const std::vector<std::string>& notes);

  const std::vector<Problem>& all() const { return findings_; }
  bool empty() const { return findings_.empty(); }
  bool has(Code code) const;
  std::vector<std::string> lines() const;

 private:
  std::vector<Problem> findings_;
  std::set<std::string> texts_;
};

struct Verification {
  std::optional<Problem> divergence;  // the first difference
  Findings checked;
  Findings gaps;  // what could not be compared
  Findings notes;
  std::vector<OutputError> outputs;
  std::optional<Feeds> failing_sample;

  // Passed means that outputs were compared and agree, and that there are no gaps.
  Verdict verdict() const;
  // The three lists, with the keys that reports use for them.
  std::array<std::pair<std::string_view, const Findings*>, 3> findings_by_kind() const {
    return {{{"checked", &checked}, {"not_verified", &gaps}, {"notes", &notes}}};
  }
  // Merges in the verification of a later step.
  void add(Verification later);
};

// Reports the error of each output after a lossy change, as a gap if it is above the tolerance. Each finding
// begins with `change`, such as "in float16".
void add_measured_errors(Verification& report, std::string_view change, double tolerance);

}  // namespace nnferry
