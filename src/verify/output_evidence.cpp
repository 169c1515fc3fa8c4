#include "verify/output_evidence.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/options.h"
#include "base/text.h"

namespace nnferry {
namespace {

constexpr size_t kMostListedOutputs = 5;

// What tells one value from another. A value with one repeated element is that element, at any size.
struct Fingerprint {
  size_t hash = 0;
  int64_t elements = 0;
  bool is_uniform = true;
};

Fingerprint fingerprint_of(const Datum& datum) {
  const std::hash<std::string_view> hash;
  Fingerprint print;
  size_t first_element = 0;
  const auto include = [&](std::string_view bytes, size_t width) {
    // Bytes that equal themselves shifted by one element repeat it.
    const bool repeats = bytes.substr(width) == bytes.substr(0, bytes.size() - width);
    if (print.elements == 0) first_element = hash(bytes.substr(0, width));
    print.is_uniform = print.is_uniform && repeats && hash(bytes.substr(0, width)) == first_element;
    print.hash = print.hash * 31 + hash(bytes);
    print.elements += width > 0 ? std::ssize(bytes) / static_cast<int64_t>(width) : 1;
  };
  for (const Tensor& tensor : tensors_in(datum)) {
    if (tensor.dtype() == DType::kString) {
      for (const std::string& text : tensor.strings()) include(text, text.size());
    } else if (tensor.size() > 0) {
      // Adding zero turns -0 into 0.
      std::vector<double> numbers = real_parts(tensor).as<double>().copy();
      for (double& number : numbers) number += 0.0;
      include({reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)},
              sizeof(double));
    }
  }
  if (print.is_uniform) print.hash = first_element;
  return print;
}

bool is_all_nan(const Datum& datum) {
  return datum.kind() == Kind::kTensor && is_float(datum.dtype()) && datum.tensor().size() > 0 &&
         std::ranges::all_of(datum.tensor().as<float>(), [](float value) { return std::isnan(value); });
}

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

void OutputEvidence::note_value(Record& record, const Datum& value) {
  if (record.varies) return;
  if (is_all_nan(value)) {
    record.was_nan = true;
    return;
  }
  const Fingerprint print = fingerprint_of(value);
  if (print.elements == 0) return;
  if (++record.samples == 1) {
    record.first_value = print.hash;
    record.has_spread = !print.is_uniform;
    record.is_single = print.elements == 1;
  }
  record.varies = print.hash != record.first_value;
}

void OutputEvidence::add(const std::vector<Datum>& expected, const std::vector<JudgedOutput>& judged,
                         SampleKind kind) {
  has_samples_ = true;
  for (size_t position = 0; position < records_.size(); ++position) {
    Record& record = records_[position];
    const auto& [comparison, explanation] = judged[position];
    if (!comparison) continue;
    const bool is_blurred = explanation == Explanation::kBlurred;
    if (is_blurred && kind.is_extreme) continue;
    if (!kind.is_extreme) ++(is_blurred ? record.blurred : record.clear);
    if (!is_blurred) note_value(record, expected[position]);
    record.was_rounded = record.was_rounded || explanation != Explanation::kNone;

    std::optional<Comparison>& worst = record.error.worst;
    // The worst error of numbers counts, and the mean share of labels that differ.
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

bool OutputEvidence::is_thin() const {
  return std::ranges::any_of(records_, [](const Record& record) {
    return record.error.worst && !record.is_fixed && !record.varies &&
           !(record.samples == 1 && record.has_spread);
  });
}

std::optional<Problem> OutputEvidence::gap_of(const Record& record) {
  const std::string output = "output " + quote(record.error.name);
  if (!record.error.worst)
    return Problem{.what = "the numbers of " + output, .code = Code::kOutputNotCompared};
  if (record.blurred > 0 && record.blurred >= record.clear) {
    return Problem{
        .what = fmt::format("{} differs by up to {:.2g}, but a change in last digits moves it as far, "
                            "which leaves nothing to compare",
                            output, record.error.worst->largest_error),
        .code = Code::kIllConditioned};
  }
  if (record.is_fixed || record.varies || (record.samples == 1 && (record.has_spread || record.is_single)))
    return std::nullopt;
  const char* state = record.samples > 0 ? "constant" : record.was_nan ? "all NaN" : "empty";
  return Problem{
      .what = fmt::format("{} is {} on every sample, so a difference could not show", output, state),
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
                     fmt::format("output {} differs by up to {:.2g}, which a change in last digits does too",
                                 quote(record->error.name), record->error.worst.value().largest_error));
  }
}

}  // namespace nnferry
