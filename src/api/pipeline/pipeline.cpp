#include "api/pipeline/pipeline.h"

#include <algorithm>
#include <utility>

#include "analysis/inference.h"
#include "api/io/model_with_inputs.h"
#include "api/io/save_model.h"
#include "api/pipeline/external_checks.h"
#include "api/transforms/edits/dtype_choices.h"
#include "api/transforms/edits/ir_version.h"
#include "api/transforms/transforms.h"
#include "ir/model_limits.h"
#include "verify/static/deviating_rewrites.h"
#include "verify/static/validity.h"

namespace nnferry {
namespace {

class Pipeline {
 public:
  Pipeline(Job& job, const Transforms& transforms, Destination& destination)
      : job_(job),
        transforms_(transforms),
        destination_(destination),
        external_checks_(job, destination.is_onnx()) {
    job.verify_so_far = [this] { verify_so_far(); };
  }

  RewriteReport run() {
    const auto is_asked_for = [&](const auto& transform) { return transform->is_asked_for(job_); };
    job_.asks_for_change = job_.ir_version || std::ranges::any_of(transforms_, is_asked_for);
    for (const auto& transform : transforms_) transform->prepare(job_);
    for (const auto& transform : transforms_) {
      if (transform->is_lossy()) verify_so_far();
      transform->apply(job_);
      applied_.insert(applied_.begin(), transform.get());
    }
    RewriteReport report = {.output_path = job_.options.output_path};
    Verification last = save(report);
    while (last.divergence) {
      const auto amends = [&](Transform* transform) { return transform->amend(job_, last); };
      if (external_checks_.have_failed() || std::ranges::none_of(suspects(), amends))
        fail_on({*last.divergence});
      last = save(report);
    }
    job_.report.add(std::move(last));
    for (const auto& transform : transforms_) transform->describe(job_, report);
    report.changed_inputs = job_.change_since_source().inputs;
    if (job_.checking.relation != Relation::kPiece) report.samples = job_.samples_of_result();
    report.verification = std::move(job_.report);
    report.is_translation = job_.loaded.is_translation && !external_checks_.cover_translation();
    if (job_.external_data == false) store_weights_inside(job_.model());  // the caller may save it
    report.model = std::make_shared<Model>(std::move(job_.model()));
    return report;
  }

 private:
  // Verifies the exact changes in memory, before a lossy one whose tolerance would hide their faults.
  void verify_so_far() {
    if (!job_.original) return;
    check_without_running();
    if (job_.options.verify) {
      VerifyOptions exact = job_.checking;
      exact.rule.reset();
      Verification found = verify(*job_.original, job_.model(), exact);
      if (found.divergence) fail_on({*found.divergence});
      job_.report.add(std::move(found));
    }
    if (job_.checking.relation == Relation::kPiece) job_.forget_original();
  }

  void check_without_running() {
    Model& original = job_.original ? *job_.original : job_.model();
    const Validity validity = job_.validity ? *job_.validity : validity_of(original, job_.model());
    if (!validity.new_violations.empty()) fail_on(validity.new_violations);
    // A checkpoint cannot violate ONNX's rules, so any violation in its translation is nnferry's fault.
    if (job_.loaded.format == Format::kMxnet && !validity.inherited_violations.empty())
      fail_on(validity.inherited_violations);
    job_.report.checked.add(validity.finding);
    if (!job_.original) return;
    for (const Problem& dispute : deviating_rewrites(original, job_.model())) job_.report.gaps.add(dispute);
  }

  // A model that only changes its file format is run only if an option asks for a comparison.
  bool needs_run() const {
    const RewriteOptions& options = job_.options;
    return job_.was_changed || !destination_.is_onnx() || options.strict || options.tolerance ||
           job_.checking.samples.count > 0 || !external_checks_.empty();
  }

  Verification save(RewriteReport& report) {
    apply_ir_version(job_);
    if (job_.was_changed || (needs_run() && destination_.is_onnx())) check_without_running();
    return destination_.save(
        job_, [&](Model& saved) { return check(saved); }, report);
  }

  // The transforms' own checks come first, since they may reject many results before one stays.
  Verification check(Model& saved) {
    objector_ = nullptr;
    Verification own;
    for (Transform* transform : applied_) {
      own.add(transform->check_saved(job_, saved));
      if (!own.divergence) continue;
      objector_ = transform;
      return own;
    }
    Verification found = compare_with_original(saved);
    found.add(std::move(own));
    return found;
  }

  std::vector<Transform*> suspects() const {
    return objector_ != nullptr ? std::vector{objector_} : applied_;
  }

  Verification compare_with_original(Model& saved) {
    Verification found;
    if (!job_.options.verify) {
      found.gaps.add(Code::kNotRun,
                     fmt::format("the numbers: nothing was run, because of {}", Option::kNoVerify));
    } else if (!needs_run()) {
      found.gaps.add(nothing_changed());
    } else {
      infer_facts(saved);
      found = verify(job_.original ? *job_.original : job_.model(), saved, job_.checking);
    }
    if (!found.divergence) external_checks_.run(job_, saved, found);
    return found;
  }

  [[noreturn]] void fail_on(std::vector<Problem> problems) {
    Remedy remedy = "please report this as a fault of nnferry";
    std::optional<Problem> blamed;
    if (external_checks_.have_failed()) {
      remedy = external_checks_.remedy();
    } else {
      for (Transform* transform : suspects()) {
        if (!blamed) blamed = transform->blame(job_, problems.front());
      }
      if (job_.options.tolerance && problems.front().code == Code::kOutputDiffers)
        remedy = advise("a larger {} accepts more", Option::kTolerance);
    }
    if (blamed || !problems.front().remedy.text.empty()) remedy = {};
    problems.push_back({{}, "verification failed, so nothing was written", remedy, Code::kNothingWritten});
    if (blamed) problems.push_back(*blamed);
    throw Error(ErrorKind::kCheckFailed, std::move(problems));
  }

  Job& job_;
  const Transforms& transforms_;
  Destination& destination_;
  ExternalChecks external_checks_;
  std::vector<Transform*> applied_;  // the latest first
  Transform* objector_ = nullptr;    // the one whose own check rejected the last result
};

}  // namespace

RewriteReport run_pipeline(const Source& source, RewriteOptions options, const Transforms& transforms,
                           Destination& destination) {
  Job job = {options, source};
  job.source.fixed_sizes = FixedSizes::kList;
  job.source.moves_translation = false;  // so that the move is verified too
  job.ir_version = options.edits.ir_version;
  job.external_data = options.edits.external_data;
  LoadedModel loaded = load_with_dtypes(job.source, options.edits);
  job.loaded = with_faults_noted(with_layers(std::move(loaded), job.source, options));
  require_within_limits(job.model());
  job.report.notes.add_notes(job.loaded.notes);
  if (job.loaded.is_translation) job.checking.subject = "the result and nnferry's own translation";
  if (options.tolerance) job.checking.rule = OutputRule::within(*options.tolerance);
  return Pipeline(job, transforms, destination).run();
}

}  // namespace nnferry
