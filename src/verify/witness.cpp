#include "verify/witness.h"

#include <algorithm>

#include "base/text.h"
#include "verify/outputs/output_evidence.h"
#include "verify/runs/allowance.h"
#include "verify/runs/graph_run.h"

namespace nnferry {

Verification verify_against(const Model& model, const Witness& witness, const GivenSamples& given,
                            const std::optional<OutputRule>& rule) {
  const Graph& graph = *model.graph;
  const Values outputs = output_values(graph);
  const std::vector<OutputRule> rules(outputs.size(), rule.value_or(OutputRule()));
  Runner runner(model);
  SoloRun alone(runner, graph);
  OutputEvidence evidence(outputs, alone.fixed());
  // Frameworks leave ties and overflows open.
  SampleLoop samples(model, nullptr, given, Extremes::kLeaveOut);
  Verification report;

  const auto compare = [&](const Feeds& feeds, SampleKind kind) {
    const std::vector<Datum> actual = alone.values(bind_inputs(graph, feeds), outputs);
    const std::vector<Datum> expected = witness.outputs(feeds);
    const bool is_clean = std::ranges::all_of(expected, is_free_of_nan);
    if (!is_clean && kind.has_tamer_fallback) return SampleOutcome{};
    const auto probe = [&](Probe which) { return alone.probe(bind_inputs(graph, feeds), outputs, which); };
    std::vector<JudgedOutput> judged =
        judge_outputs(expected, actual, rules, {probe, [&] { return actual; }});
    evidence.pool_labels(expected, rules, given.count, judged);
    if (const std::optional<Problem> difference = first_difference(outputs, judged)) {
      const std::optional<Problem> layer = witness.locate ? witness.locate(feeds) : std::nullopt;
      report.divergence =
          layer.value_or(difference->after(fmt::format("it differs from {}: ", witness.name)));
      evidence.forget();
    }
    evidence.add(expected, judged, kind);
    return SampleOutcome{true, is_clean, report.divergence.has_value()};
  };
  const auto wants_more = [&](bool for_other_sizes) {
    return for_other_sizes || runner.work() < (evidence.is_thin() ? 10 * kAmpleWork : kAmpleWork);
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
                       fmt::format("the outputs agree with {} on {}", witness.name, samples.summary()));
  return report;
}

}  // namespace nnferry
