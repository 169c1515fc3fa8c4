#include "api/verified.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "analysis/checker.h"
#include "api/report_parts.h"
#include "interp/interpreter.h"
#include "rewrite/hiding_names.h"
#include "verify/allowance.h"
#include "verify/samples.h"

namespace nnferry {
namespace {

constexpr const char* kValid = "it is valid ONNX, with types and shapes that fit throughout";

// A node's label ends in its operator and version, which a rewrite may change.
std::string_view place_of(const Problem& problem) {
  return std::string_view(problem.where.text).substr(0, problem.where.text.rfind(" ("));
}

// Whether the result is valid.
bool require_no_new_violations(Model& original, Model& result) {
  const std::vector<Problem> inherited = check_model(original).violations;
  std::vector<Problem> violations = check_model(result).violations;
  const bool is_valid = violations.empty();
  std::set<std::string_view> old_findings;
  std::set<std::string_view> old_nodes;
  for (const Problem& old : inherited) {
    old_findings.insert(old.what);
    if (old.where.text.starts_with("node ")) old_nodes.insert(place_of(old));
  }
  std::erase_if(violations, [&](const Problem& found) {
    return old_findings.contains(found.what) || old_nodes.contains(place_of(found));
  });
  if (violations.empty()) return is_valid;
  for (Problem& violation : violations)
    violation.what = "the result would not be valid ONNX: " + violation.what;
  throw Error(ErrorKind::kCheckFailed, std::move(violations));
}

bool has_nan(const Datum& datum) {
  if (!is_float(datum.dtype())) return false;
  return std::ranges::any_of(datum.tensor().as<float>(), [](float value) { return std::isnan(value); });
}

void try_running(const Model& model, const std::optional<Feeds>& inputs, Verification& report) {
  const std::string origin = inputs ? "the given inputs" : "generated inputs";
  try {
    const WorkBudget budget = verification_budget(model);
    const Feeds feeds = inputs ? *inputs : generate_inputs(model);
    const std::vector<Datum> outputs = Interpreter(model).run(feeds);
    report.checked.push_back(fmt::format("it runs on {}, {}", origin, describe(feeds)));
    if (std::ranges::any_of(outputs, has_nan)) report.notes.push_back("the outputs hold NaN on " + origin);
  } catch (const Error& error) {
    if (inputs) throw;
    report.not_checked.push_back(fmt::format("that it runs: {}", error.what()));
  } catch (const TooCostly& costly) {
    report.not_checked.push_back(fmt::format("that it runs: {}", costly.what()));
  }
}

}  // namespace

std::vector<std::string> doubts_among(std::vector<std::string> not_checked) {
  std::erase(not_checked, kNothingChanged);
  return not_checked;
}

void fail_verification(const Problem& finding, const std::string& remedy) {
  const Problem outcome = {.what = "verification failed, so nothing was written", .remedy = remedy};
  throw Error(ErrorKind::kCheckFailed, std::vector<Problem>{finding, outcome});
}

Verification verify_rewrite(Model& original, Model& result, const std::optional<Feeds>& inputs,
                            Running running, Kinship kinship) {
  rename_hiding_values(*result.graph);
  // From here on, each node means what a reader of the file will take it for.
  resolve_operators(result);
  const bool is_valid = require_no_new_violations(original, result);
  Verification report = running == Running::kRun ? verify(original, result, kinship, inputs)
                                                 : Verification{.not_checked = {kNothingRun}};
  if (report.divergence) fail_verification(*report.divergence);
  report.checked.insert(report.checked.begin(),
                        is_valid ? kValid : "it breaks no rule of ONNX that the original keeps");
  return report;
}

Verification verify_translation(Model& model, const std::optional<Feeds>& inputs, Running running) {
  CheckReport check = check_model(model);
  if (!check.violations.empty()) throw Error(ErrorKind::kCheckFailed, std::move(check.violations));
  Verification report = {.checked = {kValid}};
  if (running == Running::kRun) {
    try_running(model, inputs, report);
  } else {
    report.not_checked.emplace_back("that it runs: nothing was run, because of --no-verify");
  }
  report.not_checked.emplace_back(
      "the numbers, since there is no MXNet here to run the original; record MXNet's outputs and compare "
      "them with `nnferry run --inputs IN.npz --expect OUT.npz`");
  return report;
}

void leave_translation_open(Verification& report) {
  report.verdict = Verdict::kNotVerified;
  report.not_checked.emplace_back(kTranslationNotVerified);
}

Verification after(const std::optional<Verification>& earlier, Verification later) {
  if (!earlier) return later;
  if (later.verdict == Verdict::kPassed) later.verdict = earlier->verdict;
  const auto put_first = [](std::vector<std::string> first, std::vector<std::string>& lines) {
    append_new(first, std::move(lines));
    lines = std::move(first);
  };
  put_first(earlier->checked, later.checked);
  put_first(earlier->not_checked, later.not_checked);
  put_first(earlier->notes, later.notes);
  return later;
}

}  // namespace nnferry
