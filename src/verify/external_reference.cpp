#include "verify/external_reference.h"

#include <algorithm>

#include "base/text.h"
#include "verify/outputs/output_evidence.h"
#include "verify/runs/expected_outputs.h"
#include "verify/work_limits.h"

namespace nnferry {

Verification verify_against(const Model& model, const ExternalReference& reference, const GivenSamples& given,
                            const std::optional<OutputRule>& rule) {
  ExpectedOutputJudge judge(model, rule);
  OutputEvidence evidence(judge.outputs(), judge.fixed_values());
  // No extreme samples, since frameworks do not specify the results of ties and overflows.
  SampleLoop samples(model, nullptr, given, Extremes::kLeaveOut);
  Verification report;

  const auto compare = [&](const Feeds& feeds, SampleKind kind) {
    const std::vector<Datum> actual = judge.run(feeds);
    const std::vector<Datum> expected = reference.outputs(feeds);
    const bool is_clean = std::ranges::all_of(expected, is_free_of_nan);
    if (!is_clean && kind.has_milder_fallback) return SampleOutcome{};
    std::vector<JudgedOutput> judged =
        judge.judge(feeds, expected, actual, ExpectedOutputJudge::ComputedBy::kThisInterpreter);
    evidence.pool_labels(expected, judge.rules(), given.count, judged);
    if (const std::optional<Problem> difference = first_difference(judge.outputs(), judged)) {
      const std::optional<Problem> layer = reference.locate ? reference.locate(feeds) : std::nullopt;
      report.divergence =
          layer.value_or(difference->after(fmt::format("it differs from {}: ", reference.name)));
      evidence.forget();
    }
    evidence.add(expected, judged, kind);
    return SampleOutcome{true, is_clean, report.divergence.has_value()};
  };
  const auto wants_more = [&](bool for_other_sizes) {
    return for_other_sizes ||
           judge.work() < (evidence.needs_more_samples() ? 10 * kSamplingWork : kSamplingWork);
  };
  try {
    samples.run({compare, wants_more}, report);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw;
    report.gaps.add(error.problems().front());
  }

  evidence.conclude(report);
  const bool has_compared =
      std::ranges::any_of(report.outputs, [](const OutputError& output) { return output.worst.has_value(); });
  if (has_compared && !report.divergence)
    report.checked.add(Code::kOutputsAgree,
                       fmt::format("the outputs agree with {} on {}", reference.name, samples.summary()));
  return report;
}

}  // namespace nnferry
