#include "half/measure.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "half/operators.h"
#include "interp/interpreter.h"
#include "ir/traversal.h"
#include "verify/allowance.h"
#include "verify/rounding.h"
#include "verify/runner.h"

namespace nnferry::half {
namespace {

// As shares of an output's largest value.
constexpr double kUsualError = 0.02;
constexpr double kRuinousError = 0.25;

// Whether a last digit can decide something, so that rounding may change an output by any amount.
bool has_thresholds(const Model& model) {
  bool found = false;
  for_each_node(*model.graph, [&](const Node& node) {
    const Value* input = node.input(0);
    if (input == nullptr || !is_float(input->fact.dtype) || is_any_of(node, {"Shape", "Size"})) return;
    const auto is_discrete = [](const Value* output) {
      return output != nullptr && !is_float(output->fact.dtype);
    };
    found =
        found || std::ranges::any_of(node.outputs(), is_discrete) ||
        is_any_of(node, {"Floor", "Ceil", "Round", "Sign", "Mod", "Hardmax", "ThresholdedRelu", "Shrink"});
  });
  return found;
}

bool has_random_nodes(const Model& model) {
  bool found = false;
  for_each_node(*model.graph, [&](const Node& node) { found = found || is_random(node); });
  return found;
}

// Where float32 has no number either, there is no error to measure.
Datum ignoring_non_finite(const Datum& expected, const Datum& actual) {
  if (is_finite(expected) || actual.dtype() != DType::kFloat || !have_one_form(expected, actual))
    return actual;
  const Elements<float> wanted = expected.tensor().as<float>();
  std::vector<float> found = actual.tensor().as<float>().copy();
  for (size_t i = 0; i < found.size(); ++i) {
    if (!std::isfinite(wanted[i])) found[i] = wanted[i];
  }
  return Tensor::of(actual.tensor().shape(), std::move(found));
}

// Returns whether the output is of any use on this sample.
bool add_sample(OutputError& output, const Datum& expected, const Datum& actual) {
  const Comparison found = compare(expected, ignoring_non_finite(expected, actual), Tolerance{});
  Comparison& worst = output.worst ? *output.worst : output.worst.emplace();
  worst.largest_error = std::max(worst.largest_error, found.largest_error);
  worst.peak = std::max(worst.peak, found.peak);
  const bool is_measured = found.largest_error > 0 && is_float(expected.dtype());
  if (!found.agrees() && !is_measured) worst.mismatch = found.mismatch;
  return found.agrees() || (is_measured && found.largest_error <= kRuinousError * found.peak);
}

void judge(OutputError& output, bool is_ruined, bool may_jump, Verification& report) {
  Comparison& worst = output.worst.value();
  const std::string name = "output " + quote(output.name);
  const std::string error =
      fmt::format("off by at most {:.2g}, in values up to {:.4g}", worst.largest_error, worst.peak);
  if (worst.agrees() && worst.largest_error <= kUsualError * worst.peak) {
    report.checked.push_back(fmt::format("in float16, {} is {}", name, error));
    return;
  }
  if (worst.agrees()) worst.mismatch = "it is " + error;
  if (std::isinf(worst.largest_error)) {
    report.divergence = {name, "float16 gives an infinity or a NaN where float32 gives a number"};
  } else if (is_ruined && !may_jump) {
    report.divergence = {name, "float16 is too coarse for it: " + worst.mismatch};
  } else {
    report.not_checked.push_back(fmt::format("that {} is near enough in float16: {}{}", name, worst.mismatch,
                                             may_jump ? "; rounding may have tipped a threshold" : ""));
    report.verdict = Verdict::kNotVerified;
  }
}

}  // namespace

Verification measure(const Model& model, const std::vector<Sample>& samples) {
  if (has_random_nodes(model)) return {.not_checked = {"the error of float16, since the model is random"}};
  Verification report = {.verdict = Verdict::kPassed};
  for (const Port& port : model.graph->outputs())
    report.outputs.push_back({port.value->name(), port.value->fact.text()});
  std::vector<bool> is_ruined(report.outputs.size(), true);
  try {
    const WorkBudget budget = verification_budget(model);
    const Interpreter interpreter(model, Unrunnable::kFailWhenReached);
    for (const Sample& sample : samples) {
      const std::vector<Datum> outputs = interpreter.run(sample.feeds);
      for (size_t position = 0; position < outputs.size(); ++position) {
        if (add_sample(report.outputs[position], sample.outputs[position], outputs[position]))
          is_ruined[position] = false;
      }
    }
  } catch (const Error& error) {
    return {.verdict = Verdict::kFailed, .divergence = error.problems().front()};
  } catch (const TooCostly& costly) {
    return {.not_checked = {fmt::format("the error of float16: {}", costly.what())}};
  }
  const bool may_jump = has_thresholds(model);
  for (size_t position = 0; position < report.outputs.size(); ++position)
    judge(report.outputs[position], is_ruined[position], may_jump, report);
  if (report.divergence) report.verdict = Verdict::kFailed;
  return report;
}

}  // namespace nnferry::half
