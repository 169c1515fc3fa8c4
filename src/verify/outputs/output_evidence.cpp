#include "verify/outputs/output_evidence.h"

#include <algorithm>
#include <map>

#include "base/options.h"
#include "base/text.h"

namespace nnferry {
namespace {

constexpr size_t kMostListedOutputs = 5;

bool is_always_empty(const Value& value) {
  return value.fact.shape && std::ranges::count(*value.fact.shape, Dim(0)) > 0;
}

bool is_worse(const Comparison& comparison, const Comparison& than) {
  return !comparison.agrees() || comparison.largest_error > than.largest_error;
}

}  // namespace

OutputEvidence::OutputEvidence(const Values& outputs, const ValueSet& fixed) {
  for (const Value* output : outputs)
    records_.push_back(
        {{output->name(), output->fact.text()}, fixed.contains(output) || is_always_empty(*output)});
}

// In a sample with few labels, a single wrong one exceeds any small tolerance. So each sample may have one
// more wrong label than the tolerance allows, as long as all samples together stay within it.
void OutputEvidence::pool_labels(const std::vector<Datum>& expected, const std::vector<OutputRule>& rules,
                                 size_t samples, std::vector<JudgedOutput>& judged) {
  for (size_t position = 0; position < records_.size(); ++position) {
    std::optional<Comparison>& comparison = judged[position].comparison;
    const std::optional<Tolerance>& tolerance = rules[position].tolerance;
    const Datum& labels = expected[position];
    if (!comparison || !tolerance || labels.kind() != Kind::kTensor || is_float(labels.dtype())) continue;
    const double share = comparison->relative_error;
    records_[position].label_shares += share;
    const bool is_one_more = share <= tolerance->of_scale + 1 / static_cast<double>(labels.tensor().size());
    if (is_one_more && records_[position].label_shares <= tolerance->of_scale * static_cast<double>(samples))
      comparison->mismatch.clear();
  }
}

void OutputEvidence::add(const std::vector<Datum>& expected, const std::vector<JudgedOutput>& judged,
                         SampleKind kind) {
  has_samples_ = true;
  for (size_t position = 0; position < records_.size(); ++position) {
    Record& record = records_[position];
    const auto& [comparison, explanation] = judged[position];
    if (!comparison) continue;
    const bool is_ill_conditioned = explanation == Explanation::kIllConditioned;
    if (is_ill_conditioned && kind.is_extreme) continue;
    if (!kind.is_extreme) ++(is_ill_conditioned ? record.ill_conditioned : record.clear);
    if (!is_ill_conditioned) record.variation.add(expected[position]);
    record.was_rounded = record.was_rounded || explanation != Explanation::kNone;

    std::optional<Comparison>& worst = record.error.worst;
    // For floats, report the worst error. For labels, report the mean fraction that differs.
    const double so_far = worst ? worst->relative_error : 0;
    const double relative_error =
        is_float(expected[position].dtype()) || !comparison->agrees()
            ? std::max(so_far, comparison->relative_error)
            : so_far + (comparison->relative_error - so_far) / static_cast<double>(++record.compared);
    if (!worst || is_worse(*comparison, *worst)) {
      worst = comparison;
      record.error.type = expected[position].type_text();
    }
    worst->relative_error = relative_error;
  }
}

void OutputEvidence::forget() {
  for (Record& record : records_) record.error.worst.reset();
}

bool OutputEvidence::needs_more_samples() const {
  return std::ranges::any_of(records_, [](const Record& record) {
    return record.error.worst && !record.is_fixed && !record.variation.has_varied();
  });
}

std::optional<Problem> OutputEvidence::gap_of(const Record& record) {
  const std::string output = "output " + quote(record.error.name);
  if (!record.error.worst)
    return Problem{.what = "the numbers of " + output, .code = Code::kOutputNotCompared};
  if (record.ill_conditioned > 0 && record.ill_conditioned >= record.clear) {
    return Problem{
        .what = fmt::format("{} differs by up to {:.2g}, but a change in last digits moves it as far, "
                            "which leaves nothing to compare",
                            output, record.error.worst->largest_error),
        .code = Code::kIllConditioned};
  }
  if (record.is_fixed || record.variation.suffices()) return std::nullopt;

  return Problem{.what = fmt::format("{} is {} on every sample, so a difference could not show", output,
                                     record.variation.state()),
                 .remedy = advise("give samples on which it varies with {}", Option::kInputs),
                 .code = Code::kOutputConstant};
}

void OutputEvidence::conclude(Verification& report) const {
  for (const Record& record : records_) report.outputs.push_back(record.error);
  if (!has_samples_ || report.divergence) return;
  std::map<Code, size_t> counts;
  std::vector<const Record*> rounded;
  for (const Record& record : records_) {
    const std::optional<Problem> gap = gap_of(record);
    if (gap && ++counts[gap->code] <= kMostListedOutputs) report.gaps.add(*gap);
    if (!gap && record.was_rounded && rounded.size() < kMostListedOutputs) rounded.push_back(&record);
  }
  for (const auto& [code, count] : counts) {
    if (count > kMostListedOutputs)
      report.gaps.add(code, fmt::format("likewise {} more ({})",
                                        counted(static_cast<int64_t>(count - kMostListedOutputs), "output"),
                                        name_of(code)));
  }
  for (const Record* record : rounded) {
    report.notes.add(Code::kRounding,
                     fmt::format("output {} differs by up to {:.2g}, as far as rounding moves it",
                                 quote(record->error.name), record->error.worst.value().largest_error));
  }
}

}  // namespace nnferry
