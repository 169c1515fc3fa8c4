#include "api/simplify.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "analysis/inference.h"
#include "api/change_sizes.h"
#include "api/float16.h"
#include "api/report_parts.h"
#include "api/save_model.h"
#include "api/verified.h"
#include "base/near_names.h"
#include "base/text.h"
#include "ir/clone.h"
#include "opset/move_model.h"
#include "simplify/interface.h"
#include "simplify/pass.h"

namespace nnferry {
namespace {

simplify::Options pass_options(const SimplifyOptions& options) {
  std::vector<std::string> names;
  for (const simplify::Pass& pass : simplify::all_passes()) names.emplace_back(pass.name);
  for (const std::string& name : options.skipped) {
    if (std::ranges::count(names, name) > 0) continue;
    const std::string near = suggest_names(name, names);
    fail("there is no pass {}; {}", quote(name), near.empty() ? "the passes are " + join(names) : near);
  }
  require(options.max_growth >= 0, "--max-growth is {}; give a number of bytes from 0 on",
          options.max_growth);
  return {options.max_growth, {options.skipped.begin(), options.skipped.end()}};
}

// A default that the samples replace is meant as an input.
void make_defaults_constant(Model& model, const std::optional<Feeds>& samples,
                            std::vector<std::string>& notes) {
  if (!model.inputs_override_initializers()) return;
  std::set<std::string> fed;
  for (const NamedDatum& sample : samples.value_or(Feeds{})) fed.insert(sample.name);
  if (const int64_t count = simplify::unlist_weights(model, fed); count > 0) {
    notes.push_back(
        fmt::format("made constants of {} also listed among the inputs; --keep-defaults leaves them",
                    counted(count, "weight")));
  }
}

struct Simplified {
  Model model;
  std::vector<std::string> turns;
  std::vector<std::string> notes;
};

Simplified simplified_copy(const Model& original, const simplify::Options& options) {
  Simplified result = {clone(original)};
  Model& model = result.model;
  if (!model.functions.empty())
    result.notes.push_back("inlined " + counted(std::ssize(model.functions), "local function"));
  opset::inline_at_own_opset(model);
  if (simplify::mend_imports(model)) result.notes.emplace_back("repaired doubled or absent opset imports");
  if (!model.inputs_override_initializers()) simplify::unlist_weights(model);

  result.turns = simplify::simplify_model(model, options);

  if (const int64_t count = simplify::mend_declarations(*model.graph); count > 0)
    result.notes.push_back(
        fmt::format("dropped or renewed {} that did not hold", counted(count, "declared shape")));
  simplify::list_weights_if_required(model);
  return result;
}

// Bisects for the first turn after which verification fails. Empty if it fails before any.
std::string pass_at_fault(Model& original, simplify::Options options, const std::vector<std::string>& turns,
                          const std::optional<Feeds>& samples, Running running) {
  const auto holds_after = [&](int64_t count) {
    options.max_turns = count;
    try {
      Simplified trial = simplified_copy(original, options);
      verify_rewrite(original, trial.model, samples, running);
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  int64_t failing = std::ssize(turns);
  for (int64_t holding = -1; failing - holding > 1;) {
    const int64_t middle = (holding + failing) / 2;
    (holds_after(middle) ? holding : failing) = middle;
  }
  return failing > 0 ? turns[failing - 1] : "";
}

Verification verify_passes(Model& original, Simplified& result, const simplify::Options& options,
                           const std::optional<Feeds>& samples, Running running) {
  try {
    return verify_rewrite(original, result.model, samples, running);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCheckFailed) throw;
    const std::string pass = pass_at_fault(original, options, result.turns, samples, running);
    if (pass.empty()) throw;
    std::vector<Problem> problems = error.problems();
    problems.push_back({.what = fmt::format("the pass at fault is {}", quote(pass)),
                        .remedy = fmt::format("leave it out with --skip {}", pass)});
    throw Error(error.kind(), std::move(problems));
  }
}

std::vector<std::string> each_once(const std::vector<std::string>& turns) {
  std::vector<std::string> passes;
  for (const std::string& pass : turns) {
    if (std::ranges::count(passes, pass) == 0) passes.push_back(pass);
  }
  return passes;
}

}  // namespace

int64_t node_count(const Cost& cost) {
  int64_t total = 0;
  for (const auto& [name, count] : cost.operator_counts) total += count;
  return total;
}

SimplifyReport simplify_file(const Source& source, const SimplifyOptions& options) {
  check_model_output(options.output_path, source, options.samples.path);
  const simplify::Options passes = pass_options(options);
  const Running running = running_if(options.verify);
  auto [loaded, samples, resizing] = load_and_resize(source, options.samples, running);
  Model& original = loaded.model;
  SimplifyReport report = {.output_path = options.output_path, .notes = std::move(loaded.notes)};

  if (!options.keep_defaults) make_defaults_constant(original, samples, report.notes);
  infer_facts(original);
  report.before = cost_of(original);

  Simplified result = simplified_copy(original, passes);
  append(report.notes, result.notes);
  report.passes = each_once(result.turns);
  report.verification = after(resizing, verify_passes(original, result, passes, samples, running));
  report.is_translation = loaded.is_translation;
  if (loaded.is_translation) report.verification.not_checked.emplace_back(kTranslationNotVerified);
  if (options.float16)
    report.verification = after(report.verification, change_to_float16(result.model, samples, running));
  append(report.notes, report.verification.notes);

  report.opset = imported_opset(result.model.opsets).value_or(0);
  report.after = cost_of(result.model);
  report.model = deliver(std::move(result.model), options.output_path, report.notes);
  return report;
}

}  // namespace nnferry
