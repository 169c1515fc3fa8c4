#include "api/transforms/simplification.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "analysis/failing_branches.h"
#include "analysis/inference.h"
#include "api/transforms/transforms.h"
#include "base/near_names.h"
#include "base/text.h"
#include "ir/clone.h"
#include "ir/traversal.h"
#include "opset/move_model.h"
#include "simplify/interface.h"
#include "simplify/pass.h"
#include "verify/static/validity.h"

namespace nnferry {

simplify::Options pass_options(const RewriteOptions& options) {
  std::vector<std::string> names;
  for (const simplify::Pass& pass : simplify::all_passes()) names.emplace_back(pass.name);
  for (const std::string& name : options.skipped) {
    if (std::ranges::count(names, name) > 0) continue;
    const std::string near = suggest_names(name, names);
    fail("there is no pass {}; {}", quote(name), near.empty() ? "the passes are " + join(names) : near);
  }
  const int64_t max_growth = options.max_growth.value_or(simplify::Options().max_growth);
  require(max_growth >= 0, "{} is {}; give a number of bytes from 0 on", Option::kMaxGrowth, max_growth);
  return {max_growth, {options.skipped.begin(), options.skipped.end()}};
}

Simplified simplified_copy(const Model& original, const simplify::Options& options) {
  Simplified result = {clone(original)};
  Model& model = result.model;
  if (!model.functions.empty())
    result.notes.add(Code::kInlinedFunctions,
                     "inlined " + counted(std::ssize(model.functions), "local function"));
  opset::inline_at_own_opset(model);
  if (simplify::fix_imports(model)) result.notes.add(Code::kNote, "repaired doubled or absent opset imports");
  if (!model.inputs_override_initializers()) simplify::remove_weights_from_inputs(model);

  result.turns = simplify::simplify_model(model, options);

  if (const int64_t count = simplify::fix_declarations(*model.graph); count > 0)
    result.notes.add(Code::kNote, fmt::format("dropped or renewed {} that did not hold",
                                              counted(count, "declared shape")));
  simplify::add_weights_to_inputs_if_required(model);
  return result;
}

namespace {

// Where the original would stop with an error, the result may give the outputs of the other branch.
void note_failing_branches(Job& job) {
  for_each_node(*job.model().graph, [&](const Node& node) {
    if (!node.is("If") || single_integer(node.input(0)) || only_possible_branch(job.model(), node) == nullptr)
      return;
    job.report.notes.add(Code::kNote,
                         fmt::format("one branch of {} cannot run with these sizes, so the result "
                                     "may take the other whatever the condition is",
                                     node.label()));
  });
}

class Simplifier final : public Transform {
 public:
  explicit Simplifier(const RewriteOptions& options) : options_(pass_options(options)) {}

  void apply(Job& job) override {
    if (!job.options.keep_defaults) make_defaults_constant(job);
    infer_facts(job.model());
    before_ = cost_of(job.model());
    options_.excluded = job.excluded;
    options_.profile = job.profile;
    note_failing_branches(job);
    Simplified result = simplified_copy(job.model(), options_);
    turns_ = std::move(result.turns);
    job.report.notes.add(result.notes);
    if (job.original) input_ = std::move(job.model());
    job.replace_model(std::move(result.model));
  }

  // Bisects for the first turn after which verification fails.
  std::optional<Problem> blame(Job& job, const Problem& /*failure*/) override {
    int64_t failing = std::ssize(turns_);
    for (int64_t holding = -1; failing - holding > 1;) {
      const int64_t middle = (holding + failing) / 2;
      (holds_after(middle, job) ? holding : failing) = middle;
    }
    if (failing == 0 || holds_after(failing, job)) return std::nullopt;
    const std::string& pass = turns_[failing - 1];
    return Problem{{},
                   "the pass at fault is " + quote(pass),
                   advise("leave it out with {}", Option::kSkip, pass),
                   Code::kPassAtFault};
  }

  void describe(Job& job, RewriteReport& report) override {
    Simplification& summary = report.simplification.emplace(Simplification{before_, cost_of(job.model())});
    for (const std::string& pass : turns_) {
      if (std::ranges::count(summary.passes, pass) == 0) summary.passes.push_back(pass);
    }
  }

 private:
  bool holds_after(int64_t turns, Job& job) const {
    simplify::Options options = options_;
    options.max_turns = turns;
    try {
      Model& original = job.original.value();
      Model trial = simplified_copy(input_ ? *input_ : original, options).model;
      if (!validity_of(original, trial).new_violations.empty()) return false;
      return !job.options.verify || !verify(original, trial, job.checking).divergence;
    } catch (const Error&) {
      return false;
    }
  }

  simplify::Options options_;
  std::optional<Model> input_;  // unless that is the job's original
  Cost before_;
  std::vector<std::string> turns_;
};

}  // namespace

void make_defaults_constant(Job& job) {
  if (!job.model().inputs_override_initializers()) return;
  std::set<std::string> fed;
  const GivenSamples& samples = job.checking.samples;
  const bool has_defaults = job.model().graph->required_inputs().size() < job.model().graph->inputs().size();
  for (size_t index = 0; has_defaults && index < samples.count; ++index) {
    for (const NamedDatum& sample : samples.load(index)) fed.insert(sample.name);
  }
  fed.merge(job.checking.interface.inputs.names());  // verification feeds a frozen one to the original
  if (job.original) simplify::remove_weights_from_inputs(*job.original, fed);
  std::set<std::string> kept;
  for (const std::string& name : fed) kept.insert(job.checking.interface.inputs.name_in_result(name));
  if (const int64_t count = simplify::remove_weights_from_inputs(job.model(), kept); count > 0) {
    job.report.notes.add(
        Code::kNote,
        fmt::format("made constants of {} also listed among the inputs", counted(count, "weight")),
        advise("{} leaves them", Option::kKeepDefaults));
  }
}

std::unique_ptr<Transform> simplification(const RewriteOptions& options) {
  return std::make_unique<Simplifier>(options);
}

}  // namespace nnferry
