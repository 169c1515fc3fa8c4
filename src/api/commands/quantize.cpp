#include "api/commands/quantize.h"

#include <utility>

#include "analysis/inference.h"
#include "api/io/model_with_inputs.h"
#include "api/io/overwrite_guard.h"
#include "api/io/save_model.h"
#include "api/pipeline/job.h"
#include "api/quantize/checks.h"
#include "api/quantize/float_model.h"
#include "api/quantize/savings.h"
#include "api/reports/quantize_page.h"
#include "base/files/atomic_file.h"
#include "base/files/pipe_cache.h"
#include "base/text.h"
#include "target/catalog.h"

namespace nnferry {
namespace {

void check_quantize_options(const Source& source, const QuantizeOptions& options) {
  require(!options.samples.empty(), "quantizing needs real inputs to calibrate on; give about 100 with {}",
          Option::kInputs);
  check_tolerance(options.tolerance);
  require(!names_checkpoint(options.output_path), "quantize writes only ONNX; name an .onnx file with {}",
          Option::kOutput);
  check_model_output(options.output_path, source, {options.samples.path});
  if (options.report_path.empty()) return;
  require(!replaces(options.report_path, options.output_path) && options.report_path != options.output_path,
          "{} and {} both name {}; name another file", Option::kReport, Option::kOutput,
          quote(options.report_path));
  const std::string name = lowercase(options.report_path);
  require(name.ends_with(".html") || name.ends_with(".htm") || is_stream(options.report_path),
          "{} writes a web page, so {} must end in .html", Option::kReport, quote(options.report_path));
  require_safe_output(options.report_path, source, {options.samples.path, file_of(source)});
}

// The float model was not run in the target, and its outputs say nothing of the result's.
Verification findings_of_exact_changes(const Verification& exact, bool runs_in_target) {
  Verification kept = {.notes = exact.notes};
  for (const Problem& finding : exact.checked.all()) {
    const bool is_about_float_model = finding.code == Code::kOutputsAgree;
    if (finding.code != Code::kValid)
      kept.checked.add(is_about_float_model ? finding.after("before quantizing, ") : finding);
  }
  for (const Problem& gap : exact.gaps.all()) {
    const bool is_for_one_sample = gap.code == Code::kOutputConstant;
    if (!is_for_one_sample && !(runs_in_target && gap.code == Code::kRuntimeNotRun)) kept.gaps.add(gap);
  }
  return kept;
}

void note_unused_samples(const GivenSamples& samples, const lossy::quant::SampleSplit& split,
                         Findings& notes) {
  if (split.repeats > 0)
    notes.add(Code::kNote,
              fmt::format("left out {}", counted(static_cast<int64_t>(split.repeats), "repeated sample")));
  const size_t used = split.calibration.size() + split.held_out.size();
  if (used + split.repeats < samples.count)
    notes.add(Code::kNote, fmt::format("used {} of the {} samples, picked evenly", used, samples.count));
}

}  // namespace

QuantizeReport quantize(const Source& source, const QuantizeOptions& options) {
  namespace quant = lossy::quant;
  const PipeCache pipes;
  check_quantize_options(source, options);
  const auto profile = options.target.empty() ? nullptr : target::find_profile(options.target).profile;
  const quant::Scheme scheme = quant::choose_scheme(options.weights, profile.get());
  lossy::Demands demands = {.tolerance = options.tolerance, .weight_bits = scheme.weight_bits};
  if (!options.measure.empty()) demands.measure = lossy::measure_named(options.measure);
  std::optional<AtomicFile> page;  // opened now, so that a wrong folder shows before the work is done
  if (!options.report_path.empty()) page.emplace(options.report_path);
  QuantizedChecks checks(options, profile.get());

  SingleSamples given = read_single_samples(source, options.samples);
  const quant::SampleSplit split = quant::split_samples(given.samples);
  const RewriteReport prepared = prepare_float_model(given.source, options, scheme, profile.get(),
                                                     given.samples.load(split.calibration.front()));
  const GivenSamples samples = translated(given.samples, prepared.changed_inputs);

  quant::Quantizer quantizer(*prepared.model, scheme, samples, split, demands, options.threads);
  const quant::SearchResult search = quantizer.search(page.has_value());
  require_within_tolerance(search.fidelity, *prepared.model);

  QuantizeReport report = {
      .output_path = options.output_path,
      .opset = prepared.opset,
      .target = prepared.target,
      .scheme = scheme.text(),
      .calibration_samples = std::ssize(split.calibration),
      .held_out_samples = std::ssize(split.held_out),
      .verification = findings_of_exact_changes(prepared.verification, !options.python.empty()),
      .model = std::make_shared<Model>(quantizer.write(search.selection)),
      .is_translation = prepared.is_translation};
  update_facts(*report.model);
  note_unused_samples(samples, split, report.verification.notes);
  measure_savings(prepared.model, quantizer, search, samples.load(split.held_out.front()), report);
  const auto accept = [&](Model& saved) {
    checks.check(*prepared.model, saved, samples, quantizer, report);
    return true;
  };
  const std::optional<bool> external_data =
      profile && !profile->external_data ? std::optional(false) : std::nullopt;
  report.verification.notes.add_notes(
      save_if_accepted(*report.model, options.output_path, accept, external_data));
  if (page) {
    page->write(quantize_page(report));
    page->commit();
  }
  return report;
}

}  // namespace nnferry
