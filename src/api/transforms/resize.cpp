#include <algorithm>
#include <map>

#include "api/transforms/edits/either_interface.h"
#include "api/transforms/transforms.h"
#include "base/codes.h"
#include "base/text.h"
#include "interp/interpreter.h"
#include "ir/clone.h"
#include "ops/tensor/movement.h"
#include "opset/move_model.h"
#include "verify/compare_rows.h"
#include "verify/samples/sampler.h"
#include "verify/static/validity.h"
#include "verify/work_limits.h"

namespace nnferry {
namespace {

using simplify::FreedModel;
using simplify::FreedSize;

constexpr uint32_t kRuns = 3;

// Splits a given batch into runs of the original. Empty if the inputs have sizes that the original does not
// accept.
std::vector<Feeds> split_into_runs(const FreedModel& freed, const Feeds& inputs) {
  std::vector<Feeds> runs = {inputs};
  for (size_t position = 0; position < inputs.size(); ++position) {
    for (const FreedSize& size : freed.sizes) {
      const auto& [input, axis, before, wanted, traced] = size.change;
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

// Generated runs, which differ only in the inputs that have a batch axis.
std::vector<Feeds> generate_runs(const Model& original, const FreedModel& freed, Distribution distribution) {
  Sampler sampler(original);
  for (const FreeSizes& sizes : sampler.candidates({})) {
    if (sampler.use_sizes(sizes).empty()) break;
  }
  std::vector<Feeds> runs = {sampler.draw(distribution, 0)};
  for (uint32_t seed = 1; seed < kRuns && !freed.places.empty(); ++seed) {
    Feeds run = sampler.draw(distribution, seed);
    for (NamedDatum& feed : run) {
      if (!freed.places.contains(feed.name)) feed.datum = *find_named(runs.front(), feed.name);
    }
    runs.push_back(std::move(run));
  }
  return runs;
}

// Returns whether the given samples suffice, so that no generated ones are needed.
bool compare_on_given(const Model& original, const FreedModel& freed, const GivenSamples& samples,
                      Verification& report) {
  bool suffices = false;
  for (size_t index = 0; index < samples.count; ++index) {
    const WorkBudget budget = verification_budget(original);
    const std::vector<Feeds> runs = split_into_runs(freed, samples.load(index));
    if (runs.empty()) {
      report.gaps.add(Code::kOtherSizes,
                      "the numbers on the given inputs, whose sizes the original does not take");
      continue;
    }
    Verification found = compare_rows(original, freed, runs, "given");
    if (suffices) found.checked = {};
    report.add(std::move(found));
    suffices = suffices || runs.size() > (freed.places.empty() ? 0 : 1);
  }
  return suffices;
}

void compare_on_generated(const Model& original, const FreedModel& freed, Verification& report) {
  const WorkBudget budget = verification_budget(original);
  std::string rejection;
  for (const Distribution distribution : {Distribution::kNormal, Distribution::kPositive}) {
    try {
      return report.add(
          compare_rows(original, freed, generate_runs(original, freed, distribution), "generated"));
    } catch (const Error& error) {
      if (error.problems().front().code == Code::kMixesSamples) throw;
      rejection = error.problems().front().text();
    }
  }
  report.gaps.add(Code::kNoSample, fmt::format("the numbers on generated inputs ({})", rejection),
                  advise("give a batch of real ones with {}", Option::kInputs));
}

// There is nothing to compare with, since the original takes only the old sizes.
void run_at_other_sizes(const Model& model, Verification& report) {
  report.gaps.add(
      Code::kOtherSizes,
      "the numbers at other sizes than the batch: the original takes only its own, so others can be run, "
      "but not compared");
  const WorkBudget budget = verification_budget(model);
  const Interpreter interpreter(model, Unrunnable::kFailWhenReached);
  if (!interpreter.obstacles().empty()) return;
  const Feeds feeds = generate_inputs(model);
  try {
    interpreter.run(feeds);
  } catch (const Error& error) {
    const Problem& problem = error.problems().front();
    const std::string what = fmt::format("it fails on {}: {}", describe(feeds), problem.what);
    throw Error(
        ErrorKind::kUnsupported,
        {{problem.where, what, advise("keep the old sizes in {}", Option::kShape), Code::kCannotFreeSize}});
  }
  report.checked.add(Code::kRuns, "it runs on " + describe(feeds));
}

void verify_freed(const Model& original, const FreedModel& freed, Job& job) {
  std::map<std::string, int64_t> others;
  for (const FreedSize& size : freed.sizes)
    others[size.name] = size.change.after.constant().value_or(size.change.before * (size.is_batch ? 1 : 2));
  const Model enlarged = simplify::at_sizes(freed, others);
  if (!job.options.verify) return;
  try {
    if (!compare_on_given(original, freed, job.checking.samples, job.report))
      compare_on_generated(original, freed, job.report);
    if (!std::ranges::all_of(freed.sizes, &FreedSize::is_batch)) run_at_other_sizes(enlarged, job.report);
  } catch (const TooCostly& costly) {
    job.report.gaps.add(costly.problem());
  }
}

// Later transforms are verified against the resized model, since the original has other input sizes. The
// samples have the new sizes too, so they are read here, after resizing.
class Resizing final : public Transform {
 public:
  // Loading has applied the other choices of the source.
  bool is_asked_for(const Job& job) const override {
    return !job.source.inputs.empty() || !job.source.outputs.empty();
  }

  void apply(Job& job) override {
    std::vector<SizeChange> changes = job.loaded.size_changes;
    const Values inputs = job.model().graph->required_inputs();
    std::erase_if(changes, [&](const SizeChange& change) {
      return std::ranges::count(inputs, change.input, &Value::name) == 0;
    });
    if (changes.empty()) {
      job.checking.samples = read_samples_before_edits(job.loaded, job.options);
      return;
    }
    try {
      resize(job, changes);
    } catch (const Error& error) {
      // Say why a size that is declared free had to be freed.
      std::vector<Problem> problems = error.problems();
      for (const SizeChange& change : changes) {
        if (change.traced && error.kind() == ErrorKind::kUnsupported) problems.push_back(*change.traced);
      }
      throw Error(error.kind(), std::move(problems));
    }
    for (const SizeChange& change : changes) {
      if (!change.traced) continue;
      job.report.notes.add(Code::kNote,
                           fmt::format("repaired axis {} of input {}, which was declared free but held at {}",
                                       change.axis, quote(change.input), change.before));
    }
  }

 private:
  static void resize(Job& job, const std::vector<SizeChange>& changes) {
    Model original = std::move(job.model());
    Model inlined = clone(original);
    opset::inline_at_own_opset(inlined);
    const FreedModel freed = simplify::free_sizes(std::move(inlined), changes);
    std::map<std::string, int64_t> numbers;
    for (const FreedSize& size : freed.sizes) {
      if (const std::optional<int64_t> number = size.change.after.constant()) numbers[size.name] = *number;
    }
    job.model() = simplify::at_sizes(freed, numbers);
    job.was_changed = true;
    job.report.notes.add_notes(freed.notes);
    for (const Problem& gap : freed.gaps) job.report.gaps.add(gap);
    job.checking.samples = read_samples_before_edits(job.loaded, job.options);

    Validity validity = validity_of(original, job.model());
    if (!validity.new_violations.empty())
      throw Error(ErrorKind::kCheckFailed, std::move(validity.new_violations));
    job.report.checked.add(validity.finding);
    job.validity = std::move(validity);
    verify_freed(original, freed, job);
  }
};

}  // namespace

std::unique_ptr<Transform> resizing() { return std::make_unique<Resizing>(); }

}  // namespace nnferry
