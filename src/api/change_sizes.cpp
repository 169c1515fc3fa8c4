#include "api/change_sizes.h"

#include <algorithm>
#include <map>

#include "api/compare_rows.h"
#include "api/model_with_inputs.h"
#include "api/report_parts.h"
#include "base/codes.h"
#include "base/text.h"
#include "interp/interpreter.h"
#include "ir/clone.h"
#include "ops/movement.h"
#include "opset/move_model.h"
#include "verify/allowance.h"
#include "verify/runner.h"
#include "verify/samples.h"

namespace nnferry {
namespace {

using simplify::Freed;
using simplify::FreedSize;

constexpr uint32_t kRuns = 3;

// The given inputs as runs of the original. None where they have other sizes than it takes.
std::vector<Feeds> split_into_runs(const Freed& freed, const Feeds& inputs) {
  std::vector<Feeds> runs = {inputs};
  for (size_t position = 0; position < inputs.size(); ++position) {
    for (const FreedSize& size : freed.sizes) {
      const auto& [input, axis, before, wanted] = size.change;
      if (input != inputs[position].name) continue;
      const Tensor& given = inputs[position].datum.tensor();
      const int64_t count = given.dim(axis) / before;
      if (count == 0 || given.dim(axis) % before != 0 || (!size.is_batch && count != 1)) return {};
      if (!size.is_batch) continue;
      if (runs.size() > 1 && std::ssize(runs) != count) return {};
      runs.resize(count, runs.front());
      for (int64_t run = 0; run < count; ++run)
        runs[run][position].datum = narrow(given, axis, run * before, before);
    }
  }
  return runs;
}

// They differ only in the inputs that have the batch.
std::vector<Feeds> generate_runs(const Model& original, const Freed& freed, Flavour flavour) {
  Sampler sampler(original);
  for (const FreeSizes& sizes : sampler.candidates({})) {
    if (sampler.use_sizes(sizes).empty()) break;
  }
  std::vector<Feeds> runs = {sampler.draw(flavour, 0)};
  for (uint32_t seed = 1; seed < kRuns && !freed.places.empty(); ++seed) {
    Feeds run = sampler.draw(flavour, seed);
    for (NamedDatum& feed : run) {
      if (!freed.places.contains(feed.name)) feed.datum = *find_named(runs.front(), feed.name);
    }
    runs.push_back(std::move(run));
  }
  return runs;
}

void compare_with_original(const Model& original, const Freed& freed, const std::optional<Feeds>& inputs,
                           Verification& report) {
  const std::vector<Feeds> given = inputs ? split_into_runs(freed, *inputs) : std::vector<Feeds>{};
  if (!given.empty()) compare_rows(original, freed, given, "given", report);
  if (inputs && given.empty())
    report.not_checked.emplace_back(
        "the numbers on the given inputs, whose sizes the original does not take");
  if (given.size() > (freed.places.empty() ? 0 : 1)) return;
  std::string objection;
  for (const Flavour flavour : {Flavour::kSigned, Flavour::kPositive}) {
    try {
      return compare_rows(original, freed, generate_runs(original, freed, flavour), "generated", report);
    } catch (const Error& error) {
      if (error.problems().front().code == Code::kMixesSamples) throw;
      objection = error.problems().front().text();
    }
  }
  report.not_checked.push_back(fmt::format(
      "the numbers on generated inputs ({}); give a batch of real ones with --inputs", objection));
}

// There is nothing to compare with, since the original takes only the old sizes.
void run_at_other_sizes(const Model& model, Verification& report) {
  report.not_checked.emplace_back(
      "the numbers at other sizes than the batch: the original takes only its own, so others can be run, "
      "but not compared");
  const Interpreter interpreter(model, Unrunnable::kFailWhenReached);
  if (!interpreter.obstacles().empty()) return;
  const Feeds feeds = generate_inputs(model);
  try {
    interpreter.run(feeds);
  } catch (const Error& error) {
    const Problem& problem = error.problems().front();
    const std::string what = fmt::format("it fails on {}: {}", describe(feeds), problem.what);
    throw Error(ErrorKind::kUnsupported,
                std::vector<Problem>{{problem.where, what, "keep the old sizes in --shape"}});
  }
  report.checked.push_back("it runs on " + describe(feeds));
}

Verification verify_freed(Model& original, const Freed& freed, Model& result,
                          const std::optional<Feeds>& inputs, Running running) {
  Verification report = verify_rewrite(original, result, std::nullopt, Running::kSkip);
  std::map<std::string, int64_t> others;
  for (const FreedSize& size : freed.sizes)
    others[size.name] = size.change.after.constant().value_or(size.change.before * (size.is_batch ? 1 : 2));
  const Model enlarged = simplify::at_sizes(freed, others);
  if (running == Running::kSkip) {
    if (std::ranges::any_of(freed.sizes, &FreedSize::is_batch))
      report.not_checked.emplace_back(
          "that no node mixes the samples of the freed batch: only a run shows it");
    return report;
  }

  report.not_checked.clear();
  try {
    const WorkBudget budget = verification_budget(original);
    compare_with_original(original, freed, inputs, report);
    if (!std::ranges::all_of(freed.sizes, &FreedSize::is_batch)) run_at_other_sizes(enlarged, report);
  } catch (const TooCostly& costly) {
    report.not_checked.emplace_back(costly.what());
  }
  report.verdict = report.not_checked.empty() ? Verdict::kPassed : Verdict::kNotVerified;
  return report;
}

}  // namespace

ResizedModel load_and_resize(Source source, const Samples& samples, Running running) {
  source.fixed_sizes = FixedSizes::kList;
  ResizedModel result = {load_with_inputs(source, {}, ShapesFromInputs::kNo).loaded};
  LoadedModel& loaded = result.loaded;
  const Values inputs = loaded.model.graph->required_inputs();
  std::erase_if(loaded.size_changes, [&](const SizeChange& change) {
    return std::ranges::count(inputs, change.input, &Value::name) == 0;
  });
  if (loaded.size_changes.empty()) {
    if (!samples.empty()) result.inputs = read_inputs(loaded, RunFile(samples));
    return result;
  }

  Model original = std::move(loaded.model);
  Model inlined = clone(original);
  opset::inline_at_own_opset(inlined);
  const Freed freed = simplify::free_sizes(inlined, loaded.size_changes);
  std::map<std::string, int64_t> numbers;
  for (const FreedSize& size : freed.sizes) {
    if (const std::optional<int64_t> number = size.change.after.constant()) numbers[size.name] = *number;
  }
  loaded.model = simplify::at_sizes(freed, numbers);
  append(loaded.notes, freed.notes);
  if (!samples.empty()) result.inputs = read_inputs(loaded, RunFile(samples));
  result.verification = verify_freed(original, freed, loaded.model, result.inputs, running);
  return result;
}

}  // namespace nnferry
