#include "api/float16.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "analysis/inference.h"
#include "api/report_parts.h"
#include "base/text.h"
#include "half/measure.h"
#include "half/operators.h"
#include "half/retype.h"
#include "interp/interpreter.h"
#include "ir/clone.h"
#include "ir/traversal.h"
#include "opset/move_model.h"
#include "rewrite/dead_code.h"
#include "verify/allowance.h"
#include "verify/samples.h"

namespace nnferry {
namespace {

constexpr int64_t kFirstOpsetWithNumberedCast = 6;

Model prepared(const Model& model) {
  if (imported_opset(model.opsets).value_or(newest_opset()) < kFirstOpsetWithNumberedCast)
    unsupported("--float16 needs opset {} or later; add --opset 7", kFirstOpsetWithNumberedCast);
  if (!names_in_gradients(*model.graph).empty())
    unsupported("--float16 does not take a model with a Gradient node; leave the option out");
  Model copy = clone(model);
  opset::inline_at_own_opset(copy);
  sort_nodes(*copy.graph);
  infer_facts(copy);
  return copy;
}

std::vector<std::string> notes_on(const Model& model, const half::Plan& plan) {
  std::vector<std::string> notes;
  for (const auto& [reason, nodes] : plan.kept) {
    notes.push_back(fmt::format("{} kept in float32, from {} on: {}", counted(std::ssize(nodes), "node"),
                                nodes.front()->label(), reason));
  }
  const int64_t defaults = std::ranges::count_if(model.graph->inputs(), [](const Port& port) {
    return port.value->has_initializer() && half::is_float32(port.value);
  });
  if (defaults > 0 && model.inputs_override_initializers()) {
    notes.push_back(
        fmt::format("{} kept in float32 for being listed as inputs; `nnferry simplify` makes "
                    "constants of them",
                    counted(defaults, "weight")));
  }
  return notes;
}

Verification measured(const Model& result, const half::Survey& survey, bool has_given_inputs) {
  Verification report = half::measure(result, survey.samples);
  if (report.divergence) {
    fail_verification(*report.divergence, has_given_inputs
                                              ? "leave out --float16"
                                              : "give real samples with --inputs, or leave out --float16");
  }
  const std::string origin =
      has_given_inputs ? "the given inputs" : counted(std::ssize(survey.samples), "generated sample");
  report.checked.insert(report.checked.begin(), fmt::format("float16 ran beside float32 on {}, {}", origin,
                                                            describe(survey.samples.front().feeds)));
  if (!has_given_inputs)
    report.not_checked.emplace_back("that real inputs stay within float16's range; give some with --inputs");
  return report;
}

}  // namespace

Verification change_to_float16(Model& model, const std::optional<Feeds>& inputs, Running running) {
  Verification report;
  Model result = prepared(model);
  half::Survey survey = running == Running::kRun
                            ? half::survey(result, inputs)
                            : half::Survey{.obstacle = "nothing was run, because of --no-verify"};
  if (!model.functions.empty()) {  // so that inlining is measured too
    const WorkBudget budget = verification_budget(model);
    const Interpreter original(model, Unrunnable::kFailWhenReached);
    for (half::Sample& sample : survey.samples) sample.outputs = original.run(sample.feeds);
    report.notes.emplace_back("local functions were inlined, since each call may need other types");
  }
  const half::Plan plan = half::plan(result, survey);
  const std::vector<std::string> kept = notes_on(result, plan);
  const int64_t casts = half::retype(result, plan);
  report.notes.push_back(fmt::format("{} changed to float16, with {}",
                                     counted(std::ssize(plan.halved), "node"), counted(casts, "new Cast")));
  append_new(report.notes, kept);
  append_new(report.checked, verify_rewrite(model, result, inputs, Running::kSkip).checked);

  const Verification errors =
      survey.samples.empty()
          ? Verification{.not_checked = {"the error of float16, and whether activations overflow it: " +
                                         survey.obstacle}}
          : measured(result, survey, inputs.has_value());
  append_new(report.checked, errors.checked);
  append_new(report.not_checked, errors.not_checked);
  report.outputs = errors.outputs;
  report.verdict = errors.verdict;
  model = std::move(result);
  return report;
}

}  // namespace nnferry
