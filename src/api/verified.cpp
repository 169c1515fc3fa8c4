#include "api/verified.h"

#include <algorithm>
#include <cmath>

#include "analysis/checker.h"
#include "interp/interpreter.h"
#include "rewrite/hiding_names.h"
#include "verify/allowance.h"
#include "verify/samples.h"

namespace nnferry {
namespace {

constexpr const char* kValid = "it is valid ONNX, with types and shapes that fit throughout";
constexpr const char* kNothingRun = "the numbers: nothing was run, because of --no-verify";

// A node's label ends in its operator and version, which a rewrite may change.
std::string_view place_of(const Problem& problem) {
  return std::string_view(problem.where.text).substr(0, problem.where.text.rfind(" ("));
}

// Whether the result is valid.
bool require_no_new_violations(Model& original, Model& result) {
  const std::vector<Problem> inherited = check_model(original).violations;
  std::vector<Problem> violations = check_model(result).violations;
  const bool is_valid = violations.empty();
  std::erase_if(violations, [&](const Problem& found) {
    return std::ranges::any_of(inherited, [&](const Problem& old) {
      return old.what == found.what ||
             (old.where.text.starts_with("node ") && place_of(old) == place_of(found));
    });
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

void prepend_new(std::vector<std::string>& lines, const std::vector<std::string>& earlier) {
  std::erase_if(lines, [&](const std::string& line) { return std::ranges::count(earlier, line) > 0; });
  lines.insert(lines.begin(), earlier.begin(), earlier.end());
}

}  // namespace

Verification verify_rewrite(Model& original, Model& result, const std::optional<Feeds>& inputs,
                            Running running, Kinship kinship) {
  rename_hiding_values(*result.graph);
  const bool is_valid = require_no_new_violations(original, result);
  Verification report = running == Running::kRun ? verify(original, result, kinship, inputs)
                                                 : Verification{.not_checked = {kNothingRun}};
  if (report.divergence) {
    const Problem outcome = {.what = "verification failed, so nothing was written",
                             .remedy = "please report this as a fault of nnferry"};
    throw Error(ErrorKind::kCheckFailed, std::vector<Problem>{*report.divergence, outcome});
  }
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

Verification after(const std::optional<Verification>& earlier, Verification later) {
  if (!earlier) return later;
  if (later.verdict == Verdict::kPassed) later.verdict = earlier->verdict;
  prepend_new(later.checked, earlier->checked);
  prepend_new(later.not_checked, earlier->not_checked);
  prepend_new(later.notes, earlier->notes);
  return later;
}

}  // namespace nnferry
