#include "api/pipeline/witnesses.h"

#include <memory>
#include <utility>

#include "analysis/inference.h"
#include "api/mxnet/verify_with_mxnet.h"
#include "base/text.h"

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
  samples.load = [&current, load = samples.load](size_t index) { return load(current = index); };
  const auto recorded = [&](const Feeds& /*inputs*/) {
    return expected_outputs(recordings.at(current), *saved.graph);
  };
  return verify_against(saved, {"the recorded outputs", recorded}, samples, job.checking.rule);
}

Verification against_mxnet(const Job& job, const Model& saved, RealMxnet& mxnet) {
  if (job.options.from.empty() && job.options.to.empty())
    return verify_translation(saved, job.source, mxnet, job.checking);
  // MXNet runs only the whole, with which the piece has been compared.
  LoadedModel whole = load_model(job.source);
  infer_facts(whole.model);
  Verification report = verify_translation(whole.model, job.source, mxnet,
                                           {.samples = read_samples(whole, job.options.samples)});
  report.outputs.clear();
  return report;
}

}  // namespace

Witnesses::Witnesses(const Job& job, bool writes_onnx) : has_recording_(!job.options.expected.empty()) {
  if (job.options.python.empty()) return;
  const bool reads_checkpoint = job.loaded.format == Format::kMxnet;
  require(reads_checkpoint || !writes_onnx,
          "{} runs an MXNet checkpoint, but none is read or written; leave it out", Option::kPython);
  if (reads_checkpoint) mxnet_.emplace(job.options.python);
}

void Witnesses::hear(const Job& job, const Model& saved, Verification& report) {
  const auto add = [&](Verification heard, Remedy remedy) {
    cover_translation_ = cover_translation_ || heard.verdict() == Verdict::kPassed;
    if (heard.divergence) remedy_ = std::move(remedy);
    report.add(std::move(heard));
  };
  remedy_.reset();
  if (has_recording_)
    add(against_recording(job, saved),
        job.options.float16
            ? advise("check the recording, or accept more of float16's error with {}", Option::kTolerance)
            : "check that the outputs were recorded from this model and these inputs");
  if (mxnet_ && !report.divergence)
    add(against_mxnet(job, saved, *mxnet_),
        advise("end the model before that layer with {}, or report this as a fault of nnferry",
               Option::kOutputs));
  if (job.loaded.is_translation && empty()) report.gaps.add(translation_not_verified());
}

}  // namespace nnferry
