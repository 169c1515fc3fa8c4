#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "analysis/inference.h"
#include "api/transforms/transforms.h"
#include "base/text.h"
#include "ir/clone.h"
#include "ir/traversal.h"
#include "lossy/float16/hazards.h"
#include "lossy/float16/operators.h"
#include "lossy/float16/search.h"
#include "opset/move_model.h"
#include "rewrite/dead_code.h"
#include "target/model_check.h"

namespace nnferry {
namespace {

constexpr int64_t kFirstOpsetWithNumberedCast = 6;

// The search sees one sample, so it aims below the tolerance, and lower with each further one that fails.
constexpr double kMargin = 0.8;

Model prepared(const Job& job) {
  const Model& model = job.loaded.model;
  if (imported_opset(model.opsets).value_or(newest_opset()) < kFirstOpsetWithNumberedCast) {
    throw Error(ErrorKind::kUnsupported,
                fmt::format("{} needs opset {} or later", Option::kFloat16, kFirstOpsetWithNumberedCast),
                advise("add {}", Option::kOpset, "7"));
  }
  if (!names_in_gradients(*model.graph).empty())
    unsupported("{} does not take a model with a Gradient node; leave the option out", Option::kFloat16);
  if (job.excluded.contains("Cast"))
    unsupported("{} needs Cast, which {} rules out", Option::kFloat16, Option::kWithout);
  Model copy = clone(model);
  opset::inline_at_own_opset(copy);
  sort_nodes(*copy.graph);
  infer_facts(copy);
  return copy;
}

// The plan asks the profile about each node, but not about the Casts between them.
void require_legal_in_float16(const target::Profile& profile, Model& converted) {
  update_facts(converted);
  std::vector<Problem> problems = target::illegal_nodes(profile, converted);
  if (problems.empty()) return;
  problems.push_back({.what = "in float16, the model is not legal for " + printable(profile.name),
                      .remedy = advise("leave out {}", Option::kFloat16),
                      .code = Code::kNotLegal});
  throw Error(ErrorKind::kUnsupported, std::move(problems));
}

bool has_any_benefit(const lossy::Plan& plan) {
  return std::ranges::any_of(plan.converted,
                             [](const Node* node) { return lossy::benefits_from_float16(*node); });
}

class Float16 final : public Transform {
 public:
  bool is_lossy() const override { return true; }

  void apply(Job& job) override {
    single_ = prepared(job);
    kept_.clear();  // a target may apply this again, to another model
    if (!job.model().functions.empty())
      job.report.notes.add(Code::kInlinedFunctions,
                           "local functions were inlined, since each call may need other types");
    const bool has_real_inputs = job.options.verify && job.checking.samples.are_real();
    if (job.options.verify) calibration_ = lossy::calibrate(single_, job.samples_of_result());

    if (!has_real_inputs) {
      job.report.gaps.add(Code::kNoRealInputs, "the range of real inputs, and the error of float16 on them",
                          advise("give some, as the model takes them, with {}", Option::kInputs));
    }

    tolerance_ = job.options.tolerance.value_or(kErrorOfFloat16);
    aim_ = tolerance_;
    job.checking.relation = Relation::kLossy;
    OutputRule rule = OutputRule::within(tolerance_);
    // Random inputs often lie near a threshold. If rounding flips one, that says nothing about real inputs,
    // so rounding may excuse the difference.
    if (!has_real_inputs && !job.options.tolerance && lossy::has_thresholds(single_))
      rule = {.tolerance = rule.tolerance, .precision = DType::kFloat16};
    job.checking.rule = rule;
    plan_ = lossy::plan(single_, calibration_, kept_, job.profile.get());
    carry_out(job);
  }

  bool amend(Job& job, const Verification& failed) override {
    for (const OutputError& output : failed.outputs) {
      if (output.worst) error_ = std::max(error_, output.worst->relative_error);
    }
    if (!failed.failing_sample || plan_.converted.empty()) return false;
    const bool gained = has_any_benefit(plan_);
    aim_ *= kMargin;
    kept_.merge(lossy::nodes_to_keep(single_, plan_,
                                     job.checking.interface.inputs.to_result(*failed.failing_sample), aim_));
    plan_ = lossy::plan(single_, calibration_, kept_, job.profile.get());
    if (plan_.converted.empty() || (gained && !has_any_benefit(plan_))) return false;
    carry_out(job);
    return true;
  }

  std::optional<Problem> blame(Job& job, const Problem& failure) override {
    if (failure.code == Code::kInvalidResult) return std::nullopt;
    std::string what =
        fmt::format("no layer can compute in float16 within a tolerance of {:.2g}", tolerance_);
    Remedy remedy = advise("leave out {}", Option::kFloat16);
    if (job.checking.samples.count == 0) {
      remedy = advise("give real samples with {}, or " + remedy.text, Option::kInputs);
    } else if (std::isfinite(error_)) {
      what += fmt::format(", and the error reached {:.2g}", error_);
      remedy = advise("accept that with {}, or " + remedy.text, Option::kTolerance,
                      fmt::format("{:.2g}", 1.1 * error_));
    }
    return Problem{{}, what, remedy, Code::kToleranceNotMet};
  }

  void describe(Job& job, RewriteReport& /*report*/) override {
    Findings& notes = job.report.notes;
    notes.add(Code::kNote,
              fmt::format("{} changed to float16, with {}", counted(std::ssize(plan_.converted), "node"),
                          counted(casts_, "new Cast")));
    for (const auto& [reason, nodes] : plan_.kept) {
      notes.add(Code::kKeptInFloat32,
                fmt::format("{} kept in float32, from {} on: {}", counted(std::ssize(nodes), "node"),
                            nodes.front()->label(), reason));
    }
    const int64_t defaults = std::ranges::count_if(single_.graph->inputs(), [](const Port& port) {
      return port.value->has_initializer() && lossy::is_float32(port.value);
    });
    if (defaults > 0 && single_.inputs_override_initializers()) {
      notes.add(Code::kKeptInFloat32,
                fmt::format("{} kept in float32 for being listed as inputs", counted(defaults, "weight")),
                advise("{} makes constants of them", Option::kSimplify));
    }
    add_measured_errors(job.report, "in float16", tolerance_);
  }

 private:
  void carry_out(Job& job) {
    lossy::ConvertedModel converted = lossy::convert_to_float16(single_, plan_.converted);
    if (job.profile) require_legal_in_float16(*job.profile, converted.model);
    casts_ = converted.casts;
    job.replace_model(std::move(converted.model));
  }

  Model single_;  // in float32; the plan refers to its nodes
  lossy::Calibration calibration_;
  lossy::NodeSet kept_;
  lossy::Plan plan_;
  int64_t casts_ = 0;
  double tolerance_ = 0;
  double aim_ = 0;
  double error_ = 0;  // the largest that a failed verification measured
};

}  // namespace

std::unique_ptr<Transform> change_to_float16() { return std::make_unique<Float16>(); }

}  // namespace nnferry
