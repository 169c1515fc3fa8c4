#include "api/pipeline/external_checks.h"

#include <memory>
#include <utility>

#include "analysis/inference.h"
#include "api/transforms/edits/either_interface.h"
#include "base/text.h"
#include "verify/mxnet/verify_with_mxnet.h"

namespace nnferry {
namespace {

void require_recording_of_each(const GivenSamples& samples, const SampleFiles& recordings,
                               const RewriteOptions& options) {
  require(recordings.size() == samples.count,
          "{} holds {}, but {} holds {}; record the outputs of each sample", Option::kInputs,
          counted(static_cast<int64_t>(samples.count), "sample"), Option::kExpect, recordings.size());
  if (options.samples.path.empty() || options.expected.path.empty()) return;
  const auto stem = [](const std::string& name) { return name.substr(0, name.rfind('.')); };
  for (size_t index = 0; index < samples.count; ++index) {
    require(stem(samples.name(index)) == stem(recordings.name(index)),
            "the sample {} would be compared with the recording {}; name them alike", samples.name(index),
            recordings.name(index));
  }
}

// The recording may have been made before an edit rounded the inputs to 16 bits.
std::optional<OutputRule> rule_for_recording(const Job& job, const Model& saved) {
  if (job.rule_for_references) return job.rule_for_references;
  if (job.checking.rule || job.checking.interface.inputs.empty()) return job.checking.rule;
  for (const Port& port : saved.graph->inputs()) {
    if (port.declared.type.dtype == DType::kBfloat16) return OutputRule::within(kErrorOfBfloat16);
    if (port.declared.type.dtype == DType::kFloat16) return OutputRule::within(kErrorOfFloat16);
  }
  return std::nullopt;
}

Verification against_recording(const Job& job, const Model& saved) {
  const SampleFiles recordings(job.options.expected);
  GivenSamples samples = job.samples_of_result();
  if (samples.count == 0) {
    require(saved.graph->required_inputs().empty(), "{} needs {}: the inputs that gave those outputs",
            Option::kExpect, Option::kInputs);
    samples = GivenSamples::of({});
  }
  require_recording_of_each(samples, recordings, job.options);
  size_t current = 0;
  const PortChanges& edited = job.checking.interface.inputs;
  samples.load = [&, load = samples.load](size_t index) {
    if (!edited.empty() && job.checking.samples.count > 0)
      require_unchanged_by_edits(job.checking.samples.load(index), edited);
    return load(current = index);
  };
  const auto recorded = [&](const Feeds& /*inputs*/) {
    return recording_for_result(recordings.at(current), job, *saved.graph);
  };
  return verify_against(saved, {"the recorded outputs", recorded}, samples, rule_for_recording(job, saved));
}

Remedy remedy_for_recording(const Job& job) {
  if (!job.options.float16 && !job.rule_for_references)
    return "check that the outputs were recorded from this model and these inputs";
  return advise(fmt::format("check the recording, or accept more of {} error with {{}}",
                            job.options.float16 ? "float16's" : "dequantizing's"),
                Option::kTolerance);
}

Verification against_mxnet(const Job& job, const Model& saved, RealMxnet& mxnet) {
  if (job.options.from.empty() && job.options.to.empty() && !job.unedited && !job.rule_for_references)
    return verify_translation(saved, checkpoint_of(job.source), mxnet, job.checking);
  // MXNet can run only the whole model, without edits. The result has already been compared with that.
  LoadedModel whole = load_model(job.source);
  infer_facts(whole.model);
  Verification report = verify_translation(whole.model, checkpoint_of(job.source), mxnet,
                                           {.samples = read_samples_before_edits(whole, job.options)});
  report.outputs.clear();
  return report;
}

}  // namespace

ExternalChecks::ExternalChecks(const Job& job, bool writes_onnx)
    : has_recording_(!job.options.expected.empty()) {
  if (job.options.python.empty() || !job.options.target.empty()) return;  // that Python is the target's
  const bool reads_checkpoint = job.loaded.format == Format::kMxnet;
  require(
      reads_checkpoint || !writes_onnx,
      "{} runs an MXNet checkpoint, but none is read or written; leave it out, or name its runtime with {}",
      Option::kPython, Option::kTarget);
  if (reads_checkpoint) mxnet_.emplace(job.options.python);
}

void ExternalChecks::run(const Job& job, const Model& saved, Verification& report) {
  const auto add = [&](Verification verification, Remedy remedy) {
    cover_translation_ = cover_translation_ || verification.verdict() == Verdict::kPassed;
    if (verification.divergence) remedy_ = std::move(remedy);
    report.add(std::move(verification));
  };
  remedy_.reset();
  if (has_recording_) add(against_recording(job, saved), remedy_for_recording(job));
  if (mxnet_ && !report.divergence)
    add(against_mxnet(job, saved, *mxnet_),
        advise("end the model before that layer with {}, or report this as a fault of nnferry",
               Option::kOutputs));
  if (!job.loaded.is_translation || !empty()) return;
  Problem gap = translation_not_verified();
  // Beside a target, the Python is that of the target's runtime.
  if (job.profile)
    gap.remedy =
        advise(fmt::format("give recorded outputs with {} and {{}}", Option::kInputs), Option::kExpect);
  report.gaps.add(std::move(gap));
}

}  // namespace nnferry
