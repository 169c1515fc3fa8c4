#include "verify/mxnet/verify_with_mxnet.h"

#include <utility>

#include "mxnet/export.h"
#include "verify/samples/sampler.h"

namespace nnferry {
namespace {

struct Outcome {
  Verification report;
  std::optional<Problem> refusal;  // the first time that MXNet refused a sample, or its crash
  Feeds refused_sample;
};

// The sample search skips refused samples silently, so this records the refusals.
Outcome compare_with(const Model& model, ExternalReference reference, const RealMxnet& mxnet,
                     const VerifyOptions& options) {
  Outcome outcome;
  reference.outputs = [&, outputs = reference.outputs](const Feeds& inputs) {
    const bool was_running = !mxnet.has_ended();
    try {
      return outputs(inputs);
    } catch (const Error& error) {
      const Problem& problem = error.problems().front();
      if (problem.code == Code::kMxnetNotRun && was_running && (!outcome.refusal || mxnet.has_ended())) {
        outcome.refusal = problem;
        outcome.refused_sample = inputs;
      }
      throw;
    }
  };
  outcome.report = verify_against(model, reference, options.samples, options.rule);
  return outcome;
}

Verification with_refusal_as_gap(Outcome outcome, const VerifyOptions& options) {
  outcome.refusal->remedy =
      advise("name the Python in which the model is known to run, with {}", Option::kPython);
  if (options.samples.count == 0)
    outcome.refusal->remedy.text += fmt::format(", and give real inputs with {}", Option::kInputs);
  if (!outcome.report.checked.has(Code::kOutputsAgree)) outcome.report.gaps = {};  // the refusal caused them
  outcome.report.gaps.add(*outcome.refusal);
  return std::move(outcome.report);
}

// MXNet has neither scalars nor bool.
Feeds as_mxnet_inputs(Feeds inputs) {
  for (NamedDatum& input : inputs) {
    const Tensor tensor = input.datum.tensor().cast(mxnet::port_type(input.datum.dtype()));
    input.datum = tensor.rank() == 0 ? tensor.reshaped({1}) : tensor;
  }
  return inputs;
}

Tensor as_output(Tensor tensor, const Fact& wanted) {
  if (tensor.dtype() == mxnet::port_type(wanted.dtype)) tensor = tensor.cast(wanted.dtype);
  return wanted.rank() == 0 && tensor.shape() == Ints{1} ? tensor.reshaped({}) : tensor;
}

ExternalReference with_ports_of(const Graph& original, const ExternalReference& reference) {
  const auto outputs = [&original, reference](const Feeds& inputs) {
    std::vector<Datum> values = reference.outputs(as_mxnet_inputs(inputs));
    for (size_t position = 0; position < values.size(); ++position)
      values[position] = as_output(values[position].tensor(), original.output(position)->fact);
    return values;
  };
  return {reference.name, outputs,
          [reference](const Feeds& inputs) { return reference.locate(as_mxnet_inputs(inputs)); }};
}

}  // namespace

Verification verify_translation(const Model& translation, const Checkpoint& checkpoint, RealMxnet& mxnet,
                                const VerifyOptions& options) {
  Outcome outcome = compare_with(translation, mxnet.reference(checkpoint), mxnet, options);
  // A translation may well take sizes that its checkpoint does not.
  const bool is_harmless = outcome.report.checked.has(Code::kOutputsAgree) && !mxnet.has_ended();
  if (!outcome.refusal || outcome.report.divergence || is_harmless) return std::move(outcome.report);
  return with_refusal_as_gap(std::move(outcome), options);
}

Verification verify_export(const Model& original, const Checkpoint& checkpoint, RealMxnet& mxnet,
                           const VerifyOptions& options) {
  Outcome outcome =
      compare_with(original, with_ports_of(*original.graph, mxnet.reference(checkpoint)), mxnet, options);
  if (!outcome.refusal || outcome.report.divergence) return std::move(outcome.report);
  if (mxnet.has_ended())
    return with_refusal_as_gap(std::move(outcome), options);  // it may only have run out of memory
  const std::string what = fmt::format("{} (on {})", outcome.refusal->what, describe(outcome.refused_sample));
  return {.divergence = Problem{.what = what, .code = Code::kResultFails},
          .failing_sample = std::move(outcome.refused_sample)};
}

}  // namespace nnferry
