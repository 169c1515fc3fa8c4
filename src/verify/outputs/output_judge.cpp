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
Datum as_recorded(const Datum& recording, const Datum& value, const Rounding& rounding) {
  const bool is_stored_as_array =
      rounding.own_values && recording.kind() == Kind::kTensor && !value.omitted();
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
                                        const std::vector<OutputRule>& rules, const Rounding& rounding) {
  std::vector<JudgedOutput> judged(expected.size());
  std::map<DType, std::map<size_t, Reach>> open;  // by the precision of the probes
  std::vector<Datum> own_values;
  for (size_t position = 0; position < expected.size(); ++position) {
    const Datum& wanted = expected[position];
    if (wanted.omitted() || actual[position].omitted()) continue;
    const OutputRule& rule = rules[position];
    const Datum found = in_type_of(wanted, as_recorded(wanted, actual[position], rounding));
    const Tolerance tolerance =
        rule.tolerance.value_or(default_tolerance(coarser_type(wanted, actual[position])));
    const Comparison& comparison = judged[position].comparison.emplace(compare(wanted, found, tolerance));
    if (comparison.agrees() || (rule.limit && !compare(wanted, found, rule.limit).agrees())) continue;
    if (!rounding.own_values) {
      open[rule.precision].emplace(position, Reach(wanted, found, tolerance));
      continue;
    }
    if (own_values.empty()) own_values = rounding.own_values();
    if (!own_values[position].omitted())
      open[rule.precision].emplace(
          position, Reach(found, wanted, tolerance, as_recorded(wanted, own_values[position], rounding)));
  }

  for (auto& [precision, reaches] : open) {
    for (int probe = 0; probe < kProbes && !reaches.empty(); ++probe) {
      const std::vector<Datum> moved = rounding.probe({probe, precision});
      for (auto& [position, reach] : reaches) {
        reach.add(as_recorded(expected[position], moved[position], rounding));
        if (probe % 2 == 1) judged[position].explanation = reach.explanation(Spread::kAmongElements);
      }
      // More probes may still find that each element of a blurred one moves by itself.
      std::erase_if(reaches, [&](const auto& entry) {
        return judged[entry.first].explanation == Explanation::kRounding ||
               (probe == kProbes / 2 - 1 && entry.second.is_hopeless());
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
