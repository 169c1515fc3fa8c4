#include "lossy/fidelity/judge.h"

#include <algorithm>

#include "lossy/fidelity/class_meter.h"
#include "lossy/observer.h"
#include "verify/outputs/compare.h"

namespace nnferry::lossy {
namespace {

constexpr int64_t kMostKeptBytes = int64_t{128} << 20;

// The outputs of a linear layer are told apart by their values only if there are so many.
constexpr int64_t kLeastTellingWidth = 64;

// Top-1 agreement says little where one class nearly always wins, as "no object" does in a detector.
std::vector<Measure> suitable_measures(const ClassMeter& scores, bool is_known_as_classes) {
  const bool is_wide = scores.classes() >= kLeastTellingWidth;
  const double commonest = scores.share_of_commonest();
  if (!is_known_as_classes && is_wide && !scores.has_clear_winners()) return {Measure::kEmbedding};
  if (commonest == 1) return {Measure::kValues};
  const double even_share = 1 / static_cast<double>(scores.classes());
  const bool is_lopsided = commonest > (1 + even_share) / 2;
  if (is_lopsided || (!is_known_as_classes && !is_wide)) return {Measure::kClasses, Measure::kValues};
  return {Measure::kClasses};
}

}  // namespace

Judge::Judge(const Model& original, const MeasuredValues& measured, const GivenSamples& samples,
             Demands demands, int threads)
    : original_(original), measured_(measured), samples_(samples), demands_(demands), threads_(threads) {
  for (size_t position = 0; position < measured.values.size(); ++position) {
    const MeasuredValue& value = measured.values[position];
    std::vector<Measure> measures = {Measure::kClasses, Measure::kEmbedding, Measure::kValues};
    if (value.measure && value.measure != Measure::kClasses) measures = {*value.measure};
    if (demands.measure && value.measure != Measure::kLargest) measures = {*demands.measure};
    for (const Measure measure : measures)
      gauges_.push_back({position, measure, meter_for(measure, value.reading)});
  }
}

void Judge::learn(size_t sample, const Outputs& expected, bool will_be_compared) {
  for (const Gauge& gauge : gauges_) gauge.meter->learn(expected[gauge.position]);
  if (constants_.empty()) constants_ = expected;
  for (size_t position = 0; position < expected.size(); ++position) {
    if (!identical(constants_[position], expected[position])) constants_[position] = {};
  }
  if (!will_be_compared || kept_bytes_ > kMostKeptBytes) return;
  kept_[sample] = expected;
  for (const Datum& output : expected) {
    for (const Tensor& tensor : tensors_in(output)) kept_bytes_ += raw_size(tensor.dtype(), tensor.size());
  }
}

std::vector<std::string> Judge::constant_values() const {
  std::vector<std::string> names;
  for (size_t position = 0; position < constants_.size(); ++position) {
    if (!constants_[position].omitted()) names.push_back(measured_.values[position].value->name());
  }
  return names;
}

void Judge::keep_suitable_gauges() {
  if (std::exchange(has_chosen_gauges_, true) || demands_.measure) return;
  std::map<size_t, std::vector<Measure>> suitable;
  for (const Gauge& gauge : gauges_) {
    if (gauge.measure != Measure::kClasses) continue;
    suitable[gauge.position] = suitable_measures(static_cast<const ClassMeter&>(*gauge.meter),
                                                 measured_.values[gauge.position].measure.has_value());
  }
  std::erase_if(gauges_, [&](const Gauge& gauge) {
    return suitable.contains(gauge.position) &&
           std::ranges::count(suitable[gauge.position], gauge.measure) == 0;
  });
}

Judge::Outputs Judge::expected_on(size_t sample, const Feeds& inputs) {
  if (kept_.contains(sample)) return kept_.at(sample);
  if (!session_) session_ = observe(original_, measured_.names(), threads_);
  return session_->run(inputs);
}

std::vector<Fidelity> Judge::compare(const Model& model, std::span<const size_t> samples, Evidence evidence) {
  const Session session = observe(model, measured_.names(), threads_);
  return compare([&](const Feeds& inputs, const Outputs& /*expected*/) { return session.run(inputs); },
                 samples, evidence);
}

std::vector<Fidelity> Judge::compare(const Run& run, std::span<const size_t> samples, Evidence evidence) {
  keep_suitable_gauges();
  for (const size_t sample : samples) {
    const Feeds inputs = samples_.load(sample);
    const Outputs expected = expected_on(sample, inputs);
    const Outputs actual = run(inputs, expected);
    for (const Gauge& gauge : gauges_) gauge.meter->add(expected[gauge.position], actual[gauge.position]);
  }
  std::vector<Fidelity> found;
  for (const Gauge& gauge : gauges_) {
    Fidelity& fidelity = found.emplace_back(gauge.meter->take(evidence));
    fidelity.output = measured_.values[gauge.position].value->name();
    fidelity.tolerance =
        demands_.tolerance.value_or(default_tolerance_of(gauge.measure, demands_.weight_bits));
  }
  return found;
}

double worst_share(const std::vector<Fidelity>& outputs) {
  double worst = 0;
  for (const Fidelity& output : outputs) worst = std::max(worst, output.share_of_tolerance());
  return worst;
}

}  // namespace nnferry::lossy
