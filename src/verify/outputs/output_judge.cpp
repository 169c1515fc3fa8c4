#include "verify/outputs/output_judge.h"

#include <cmath>
#include <map>

#include "base/codes.h"
#include "base/options.h"
#include "base/text.h"
#include "verify/rounding/jitter.h"

namespace nnferry {
namespace {

// A recording holds a list of maps as one array.
Datum as_recorded(const Datum& recording, const Datum& value, const Reruns& reruns) {
  const bool is_stored_as_array = reruns.unperturbed && recording.kind() == Kind::kTensor && !value.omitted();
  return is_stored_as_array ? as_array(value) : value;
}

}  // namespace

void check_tolerance(std::optional<double> tolerance) {
  require(!tolerance || (*tolerance >= 0 && std::isfinite(*tolerance)),
          "{} is {}; give a share from 0 on, such as 0.01 for 1%", Option::kTolerance, tolerance.value_or(0));
}

OutputRule OutputRule::within(double tolerance) {
  const Tolerance chosen = Tolerance::of_scale_alone(tolerance);
  return {chosen, chosen};
}

std::vector<JudgedOutput> judge_outputs(const std::vector<Datum>& expected, const std::vector<Datum>& actual,
                                        const std::vector<OutputRule>& rules, const Reruns& reruns) {
  std::vector<JudgedOutput> judged(expected.size());
  std::map<DType, std::map<size_t, Sensitivity>> open;  // the unexplained differences, by precision
  std::vector<Datum> unperturbed;
  for (size_t position = 0; position < expected.size(); ++position) {
    const Datum& wanted = expected[position];
    if (wanted.omitted() || actual[position].omitted()) continue;
    const OutputRule& rule = rules[position];
    const Datum found = in_type_of(wanted, as_recorded(wanted, actual[position], reruns));
    const Tolerance tolerance =
        rule.tolerance.value_or(default_tolerance(coarser_type(wanted, actual[position])));
    const Comparison& comparison = judged[position].comparison.emplace(compare(wanted, found, tolerance));
    if (comparison.agrees() || (rule.limit && !compare(wanted, found, rule.limit).agrees())) continue;
    if (!reruns.unperturbed) {
      open[rule.precision].emplace(position, Sensitivity(wanted, found, tolerance));
      continue;
    }
    if (unperturbed.empty()) unperturbed = reruns.unperturbed();
    if (!unperturbed[position].omitted())
      open[rule.precision].emplace(position, Sensitivity(found, wanted, tolerance,
                                                         as_recorded(wanted, unperturbed[position], reruns)));
  }

  for (auto& [precision, sensitivities] : open) {
    for (int perturbation = 0; perturbation < kPerturbations && !sensitivities.empty(); ++perturbation) {
      const std::vector<Datum> moved = reruns.perturbed_values({perturbation, precision});
      for (auto& [position, sensitivity] : sensitivities) {
        sensitivity.add(as_recorded(expected[position], moved[position], reruns));
        if (perturbation % 2 == 1)
          judged[position].explanation = sensitivity.explanation(Spread::kAmongElements);
      }
      // An ill-conditioned output stays in the list, since more runs may still explain each of its elements.
      std::erase_if(sensitivities, [&](const auto& entry) {
        return judged[entry.first].explanation == Explanation::kRounding ||
               (perturbation == kPerturbations / 2 - 1 && entry.second.is_clearly_different());
      });
    }
  }
  for (JudgedOutput& output : judged) {
    if (output.comparison && output.explanation != Explanation::kNone) output.comparison->mismatch.clear();
  }
  return judged;
}

std::optional<Problem> first_difference(const Values& outputs, const std::vector<JudgedOutput>& judged) {
  for (size_t position = 0; position < judged.size(); ++position) {
    const std::optional<Comparison>& comparison = judged[position].comparison;
    if (comparison && !comparison->agrees())
      return Problem{
          "output " + quote(outputs[position]->name()), comparison->mismatch, {}, Code::kOutputDiffers};
  }
  return std::nullopt;
}

}  // namespace nnferry
