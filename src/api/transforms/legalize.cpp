#include "api/transforms/legalize.h"

#include <algorithm>
#include <utility>

#include "analysis/inference.h"
#include "api/io/save_model.h"
#include "api/transforms/edits.h"
#include "api/transforms/simplification.h"
#include "api/transforms/target/refusal.h"
#include "api/transforms/transforms.h"
#include "base/text.h"
#include "edits/dequantize/dequantize.h"
#include "ir/clone.h"
#include "ir/traversal.h"
#include "opset/target.h"
#include "target/model_check.h"
#include "target/wording.h"
#include "verify/runtimes/real_runtime.h"

namespace nnferry {
namespace {

void require_fitting_options(const target::Profile& profile, const RewriteOptions& options) {
  const std::string name = printable(profile.name);
  require(!names_checkpoint(options.output_path), "{} is for ONNX results, not for MXNet's", Option::kTarget);
  const target::Interval opsets = profile.opsets.at("");
  require(!opsets_to_try(profile, newest_opset()).empty(),
          "{} takes no opset that nnferry writes, which are {} to {}; check its 'opsets' and 'ir_version'",
          name, opset::kOldestTarget, newest_opset());
  if (options.opset) {
    require(opsets.contains(*options.opset), "{} takes opset {}, not {}; leave out {}", name,
            to_string(opsets), *options.opset, Option::kOpset);
  }
  if (options.edits.ir_version && profile.ir_version) {
    require(*options.edits.ir_version <= *profile.ir_version, "{} takes IR versions up to {}; leave out {}",
            name, *profile.ir_version, Option::kIrVersion);
  }
  require(profile.external_data || options.edits.external_data != true,
          "{} takes no external data; leave out {}", name, Option::kExternalData);
}

void require_known_passes(const target::Profile& profile) {
  try {
    pass_options({.skipped = profile.skipped_passes});
  } catch (const Error& error) {
    throw Error(error.kind(),
                {error.problems().front().after("key 'skipped_passes': ").at(printable(profile.name))});
  }
}

// Equal for two models of the same opset whose nodes have the same operators and types.
size_t fingerprint_of(const Model& model) {
  std::string text = std::to_string(imported_opset(model.opsets).value_or(0));
  for (const Value* input : model.graph->required_inputs()) text += input->fact.text();
  for_each_node(model, [&](const Node& node) {
    text += node.op_type;
    if (node.output() != nullptr) text += name_of(node.output()->fact.dtype);
  });
  return std::hash<std::string>()(text);
}

Problem runtime_not_run(const target::Profile& profile) {
  Problem gap = {
      .what = fmt::format("the result in {}, since that runtime was not run", printable(profile.name)),
      .code = Code::kRuntimeNotRun};
  if (std::ranges::count(RealRuntime::names(), profile.runtime) > 0)
    gap.remedy = advise("name a Python that has it with {}", Option::kPython);
  return gap;
}

}  // namespace

Legalizer::Legalizer(const RewriteOptions& options) : found_(target::find_profile(options.target)) {
  require_known_passes(profile());
  require_fitting_options(profile(), options);
}

PlanSearch Legalizer::search_for(target::Profile stricter) const {
  TargetSetting setting = search_->setting();
  setting.profile = std::make_shared<const target::Profile>(std::move(stricter));
  return {setting, search_->opsets(), search_->unsimplified()};
}

Remedy Legalizer::way_around(const Job& job, target::Profile stricter) const {
  const PlanSearch search = search_for(std::move(stricter));
  if (search.best()) return {};
  return refusal_of(search, job.loaded.format != Format::kMxnet).problems().back().remedy;
}

bool Legalizer::ban(Job& job, target::Profile stricter) {
  if (target::illegal_nodes(stricter, legal_.value()).empty()) return false;
  PlanSearch search = search_for(std::move(stricter));
  // The present plan comes first, so that what has been learnt about the runtime still applies.
  std::optional<PlannedModel> planned;
  if (std::optional<LegalModel> legal = search.attempt(plan_)) planned = {plan_, std::move(*legal)};
  if (!planned) planned = search.best();
  if (!planned) return false;
  found_.profile = job.profile = search.setting().profile;
  search_.emplace(std::move(search));
  adopt_again(job, std::move(*planned));
  return true;
}

bool Legalizer::try_other_plan(Job& job) {
  for (const TargetPlan& plan : search_->all_plans()) {
    if (std::ranges::count(tried_, plan) > 0) continue;
    tried_.push_back(plan);
    std::optional<LegalModel> legal = search_->attempt(plan);
    if (!legal || std::ranges::count(seen_, fingerprint_of(legal->model)) > 0) continue;
    adopt_again(job, {plan, std::move(*legal)});
    return true;
  }
  std::optional<PlannedModel> planned = best_in_float(job);
  if (planned) adopt_again(job, std::move(*planned));
  return planned.has_value();
}

// The last resort, since it changes the numbers. It is rehearsed first, because it cannot be undone.
std::optional<PlannedModel> Legalizer::best_in_float(Job& job) {
  if (edits::quantized_nodes(*search_->unsimplified().graph).empty()) return std::nullopt;
  const TargetSetting setting = search_->setting();
  try {
    RewriteOptions unverified = job.options;
    unverified.verify = false;
    Job rehearsal =
        TargetSetting{unverified, setting.profile, setting.checking}.trial_job(search_->unsimplified());
    dequantize(rehearsal, LargeError::kRefuse);
    if (!PlanSearch(setting, search_->opsets(), rehearsal.model()).best()) return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
  job.checking = setting.checking;
  job.replace_model(clone(search_->unsimplified()));
  dequantize(job, LargeError::kRefuse);
  const Model unsimplified = clone(job.model());
  job.replace_model(setting.prepare(unsimplified, /*simplifies=*/true));
  start_search(job, unsimplified);
  tried_.clear();
  return search_->best();
}

// The job's model is the simplified one.
void Legalizer::start_search(Job& job, const Model& unsimplified) {
  std::vector<int> opsets =
      job.options.opset ? std::vector{*job.options.opset} : opsets_to_try(profile(), job.own_opset());
  search_.emplace(TargetSetting{job.options, found_.profile, job.checking, job.excluded}, std::move(opsets),
                  unsimplified, clone(job.model()));
}

void Legalizer::adopt(Job& job, PlannedModel planned) {
  LegalModel& legal = planned.legal;
  plan_ = planned.plan;
  tried_.push_back(plan_);
  seen_.push_back(fingerprint_of(legal.model));
  legal_ = clone(legal.model);
  update_facts(*legal_);
  findings_ = {.gaps = std::move(legal.gaps), .notes = std::move(legal.notes)};
  job.checking = search_->setting().checking;
  job.checking.interface = std::move(legal.interface);
  if (!job.unedited) job.unedited = legal.unedited;
  job.replace_model(std::move(legal.model));
}

void Legalizer::adopt_again(Job& job, PlannedModel planned) {
  adopt(job, std::move(planned));
  if (follower_ == nullptr) return;
  job.verify_so_far();
  follower_->apply(job);
}

class Legalization final : public Transform {
 public:
  Legalization(std::shared_ptr<Legalizer> legalizer, const RewriteOptions& options)
      : legalizer_(std::move(legalizer)), simplifier_(simplification(options)) {}

  void prepare(Job& job) override {
    job.profile = legalizer_->found_.profile;
    for (const Problem& note : legalizer_->found_.notes) job.report.notes.add(note);
  }

  void apply(Job& job) override {
    opset::require_known_names({.without = job.excluded}, job.model());
    // The attempts have no original, which the inputs of a piece are computed from.
    if (job.checking.relation == Relation::kPiece) job.verify_so_far();
    if (!job.options.keep_defaults) make_defaults_constant(job);
    update_facts(job.model());
    require_sizes_for(*job.profile, job.model());
    if (!job.profile->external_data) job.external_data = false;

    const Model unsimplified = clone(job.model());
    simplifier_->apply(job);
    legalizer_->start_search(job, unsimplified);
    std::optional<PlannedModel> planned = legalizer_->search_->best();
    if (!planned) planned = legalizer_->best_in_float(job);
    if (!planned) throw refusal_of(*legalizer_->search_, job.loaded.format != Format::kMxnet);
    legalizer_->adopt(job, std::move(*planned));
  }

  std::optional<Problem> blame(Job& job, const Problem& failure) override {
    if (failure.code == Code::kRuntimeFails || !legalizer_->plan_.simplifies) return std::nullopt;
    // The simplifier is tried on its own, so without the target's changes to the interface.
    const VerifyOptions checking = std::exchange(job.checking, legalizer_->search_->setting().checking);
    std::optional<Problem> blamed = simplifier_->blame(job, failure);
    job.checking = checking;
    return blamed;
  }

  void describe(Job& job, RewriteReport& report) override {
    const target::Profile& profile = legalizer_->profile();
    simplifier_->describe(job, report);
    report.target = profile.name;
    job.report.add(legalizer_->findings_);
    if (!legalizer_->plan_.simplifies) {
      report.simplification->passes.clear();
      job.report.notes.add(Code::kNote,
                           "it is not simplified, since that suits " + printable(profile.name) + " better");
    }
    job.report.checked.add(
        Code::kLegal, fmt::format("every node is legal for {}, by its profile{}", printable(profile.name),
                                  profile.probed ? "" : ", which was not probed"));
    if (job.options.python.empty()) job.report.gaps.add(runtime_not_run(profile));
  }

 private:
  std::shared_ptr<Legalizer> legalizer_;
  std::unique_ptr<Transform> simplifier_;
};

std::unique_ptr<Transform> legalization(std::shared_ptr<Legalizer> legalizer, const RewriteOptions& options) {
  return std::make_unique<Legalization>(std::move(legalizer), options);
}

}  // namespace nnferry
