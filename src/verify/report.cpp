#include "verify/report.h"

#include <algorithm>
#include <utility>

#include "base/similar_problems.h"
#include "base/text.h"

namespace nnferry {

std::string_view name_of(Verdict verdict) {
  return verdict == Verdict::kPassed ? "passed" : verdict == Verdict::kFailed ? "failed" : "not verified";
}

void Findings::add(Problem finding) {
  if (texts_.insert(finding.text()).second) findings_.push_back(std::move(finding));
}

void Findings::add(Code code, std::string what, Remedy remedy) {
  add({.what = std::move(what), .remedy = std::move(remedy), .code = code});
}

void Findings::add(const Findings& more) {
  for (const Problem& finding : more.findings_) add(finding);
}

void Findings::add_notes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) add(Code::kNote, note);
}

bool Findings::has(Code code) const { return std::ranges::count(findings_, code, &Problem::code) > 0; }

std::vector<std::string> Findings::lines() const { return messages_for(findings_); }

Verdict Verification::verdict() const {
  if (divergence) return Verdict::kFailed;
  return gaps.empty() && checked.has(Code::kOutputsAgree) ? Verdict::kPassed : Verdict::kNotVerified;
}

void Verification::add(Verification later) {
  if (!divergence) {
    divergence = std::move(later.divergence);
    failing_sample = std::move(later.failing_sample);
  }
  checked.add(later.checked);
  gaps.add(later.gaps);
  notes.add(later.notes);
  if (!later.outputs.empty()) outputs = std::move(later.outputs);
}

void add_measured_errors(Verification& report, std::string_view change, double tolerance) {
  for (const auto& [name, type, worst] : report.outputs) {
    if (!worst) continue;
    Findings& kind = worst->relative_error > tolerance ? report.gaps : report.checked;
    kind.add(Code::kErrorMeasured,
             fmt::format(
                 "{}, output {} is off by at most {:.2g}, in values up to {:.4g}: an error of {:.2g}, where "
                 "the tolerance is {:.2g}",
                 change, quote(name), worst->largest_error, worst->peak, worst->relative_error, tolerance));
  }
}

}  // namespace nnferry
