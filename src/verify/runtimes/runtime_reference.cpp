#include "verify/runtimes/runtime_reference.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "verify/runs/graph_run.h"
#include "verify/runs/independent_run.h"

namespace nnferry {
namespace {

// Some runtimes convert the model again for each set of sizes, and simulators are slow.
constexpr size_t kMostGivenSamples = 16;
constexpr size_t kMostGeneratedSamples = 3;
constexpr int kRoundingTrials = 4;

// Values travel to the runtime as NumPy arrays.
bool fits_numpy(const NamedDatum& input) {
  if (input.datum.kind() != Kind::kTensor) return false;
  const DType dtype = input.datum.dtype();
  if (is_float(dtype)) return dtype != DType::kBfloat16 && bit_width(dtype) >= 16;
  return !is_integer(dtype) || bit_width(dtype) >= 8;
}

bool are_same_feeds(const Feeds& a, const Feeds& b) {
  return a.size() == b.size() && std::ranges::all_of(a, [&](const NamedDatum& input) {
           const Datum* other = find_named(b, input.name);
           return other != nullptr && identical(input.datum, *other);
         });
}

// A label that is the same throughout says little about the nodes that compute it.
bool is_monotonous_label(const std::vector<Datum>& values) {
  std::set<int64_t> seen;
  for (const Datum& value : values) {
    if (value.omitted() || value.kind() != Kind::kTensor) return false;
    if (!is_integer(value.dtype()) && value.dtype() != DType::kBool) return false;
    // Several labels must also differ within one sample.
    if (value.tensor().size() > 1) seen.clear();
    for (const int64_t label : value.tensor().as<int64_t>()) {
      if (seen.insert(label).second && seen.size() > 1) return false;
    }
  }
  return true;
}

}  // namespace

RuntimeReference::RuntimeReference(Model original, const GivenSamples& given)
    : original_(std::move(original)) {
  GivenSamples first = given;
  first.count = std::min(given.count, kMostGivenSamples);
  // No extreme samples, since runtimes differ on ties and overflows.
  SampleLoop loop(original_, nullptr, first, Extremes::kLeaveOut);
  const auto keep = [&](const Feeds& inputs, SampleKind kind) {
    std::vector<Datum> outputs = outputs_for(inputs);
    const bool is_clean = std::ranges::all_of(outputs, is_free_of_nan);
    if (!is_clean && kind.has_milder_fallback) return SampleOutcome{};
    samples_.push_back({inputs, std::move(outputs)});
    return SampleOutcome{true, is_clean, false};
  };
  const auto wants_more = [&](bool /*for_other_sizes*/) { return samples_.size() < kMostGeneratedSamples; };
  const auto has_monotonous_label = [&] {
    for (size_t output = 0; output < original_.graph->outputs().size(); ++output) {
      std::vector<Datum> values;
      for (const Sample& sample : samples_) values.push_back(sample.outputs[output]);
      if (is_monotonous_label(values)) return true;
    }
    return false;
  };
  Verification found;
  loop.run({keep, wants_more, has_monotonous_label}, found);
  gaps_ = std::move(found.gaps);
  summary_ = loop.summary();
}

std::vector<Datum> RuntimeReference::outputs_for(const Feeds& inputs) const {
  Runner runner(original_);
  const Graph& graph = *original_.graph;
  return IndependentRun(runner, graph).values(bind_inputs(graph, inputs), output_values(graph));
}

std::vector<Datum> RuntimeReference::as_outputs_of(const Graph& result, const PortChanges& changes,
                                                   const std::vector<Datum>& outputs) const {
  std::vector<Datum> translated(result.outputs().size());
  for (size_t from = 0; from < outputs.size(); ++from) {
    const std::string& name = original_.graph->output(from)->name();
    for (size_t to = 0; to < translated.size(); ++to) {
      if (!outputs[from].omitted() && result.output(to)->name() == changes.name_in_result(name))
        translated[to] = changes.to_result(name, outputs[from]);
    }
  }
  return translated;
}

bool RuntimeReference::rounding_explains(const RuntimeFailure& failure, const RealRuntime& runtime,
                                         const Graph& result, const PortChanges& changes,
                                         double tolerance) const {
  if (failure.ending != RuntimeRun::Ending::kRan) return false;
  const Sample& sample = samples_[failure.sample];
  const Datum expected = as_outputs_of(result, changes, sample.outputs)[failure.output];
  const Graph& graph = *original_.graph;
  Runner runner(original_);
  IndependentRun run(runner, graph);
  for (int trial = 0; trial < kRoundingTrials; ++trial) {
    const std::vector<Datum> perturbed = run.perturbed_values(
        bind_inputs(graph, sample.inputs), output_values(graph), {trial, runtime.precision()});
    const Datum moved = as_outputs_of(result, changes, perturbed)[failure.output];
    if (!moved.omitted() && !runtime_mismatch(expected, as_runtime_output(moved), tolerance).empty())
      return true;
  }
  return false;
}

RuntimeVerdict RuntimeReference::judge(RealRuntime& runtime, const Model& result,
                                       const InterfaceChange& interface, std::optional<double> tolerance) {
  const Graph& graph = *result.graph;
  RuntimeVerdict verdict;
  Findings& gaps = verdict.findings.gaps;
  gaps.add(gaps_);
  std::vector<Feeds> inputs;
  std::vector<std::vector<Datum>> expected;
  for (Sample& sample : samples_) {
    inputs.push_back(interface.inputs.to_result(sample.inputs));
    // An input of a narrower type may not hold the sample exactly.
    if (Feeds held = interface.inputs.nearest_sample(sample.inputs); !are_same_feeds(held, sample.inputs))
      sample = {held, outputs_for(held)};
    expected.push_back(as_outputs_of(graph, interface.outputs, sample.outputs));
  }
  if (inputs.empty() || !std::ranges::all_of(inputs.front(), fits_numpy)) {
    gaps.add(Code::kRuntimeNotRun,
             fmt::format("the result in {}: {}", runtime.title(),
                         inputs.empty() ? "there is no sample to run" : "an input is no NumPy array"));
    return verdict;
  }

  const double allowed =
      tolerance.value_or(std::max(tolerance_in(runtime, original_), tolerance_in(runtime, result)));
  const std::vector<RuntimeFailure> failures =
      failures_of(run_in_time(runtime, result, inputs), graph, expected, allowed);
  for (const RuntimeFailure& failure : failures) {
    // A near tie may fall either way on one sample, but not on most.
    const auto alike = std::ranges::count(failures, failure.output, &RuntimeFailure::output);
    const bool is_rare = 2 * alike < std::ssize(samples_);
    const bool is_rounding = rounding_explains(failure, runtime, graph, interface.outputs, allowed);
    if (!is_rare || !is_rounding) return {{}, failure, inputs[failure.sample], is_rounding};
    gaps.add(
        Code::kIllConditioned,
        fmt::format("output {} in {}, on {} of {} samples: rounding alone changes it there",
                    quote(graph.output(failure.output)->name()), runtime.title(), alike, samples_.size()));
  }

  bool has_compared = false;
  for (size_t position = 0; position < graph.outputs().size(); ++position) {
    const bool is_known = !expected.front()[position].omitted();
    has_compared = has_compared || is_known;
    if (is_known) continue;
    gaps.add(Code::kOutputNotCompared,
             fmt::format("output {} in {}: it is random, or nnferry cannot compute it",
                         quote(graph.output(position)->name()), runtime.title()));
  }
  verdict.findings.checked.add(
      has_compared ? Code::kOutputsAgree : Code::kRuns,
      has_compared
          ? fmt::format("{} gives the original's outputs, within {:g} of their largest magnitude, on {}",
                        runtime.title(), allowed, summary_)
          : fmt::format("{} runs the result on {}", runtime.title(), summary_));
  return verdict;
}

}  // namespace nnferry
