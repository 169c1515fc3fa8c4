#include "api/commands/quantize.h"

#include "library/access.h"
#include "library/calls.h"

namespace nnferry::v1 {
namespace {

Samples inner_samples(const QuantizeOptions& options) {
  const Pictures& pictures = options.pictures;
  Samples samples = {
      .path = options.samples_path,
      .pictures = {pictures.resize, pictures.mean, pictures.std, pictures.pixel_max, pictures.bgr}};
  for (const Tensors& sample : options.samples) samples.feeds.push_back(to_inner(sample));
  return samples;
}

Fidelity public_fidelity(const lossy::Fidelity& fidelity) {
  return {.output = fidelity.output,
          .measure = std::string(name_of(fidelity.measure)),
          .error = fidelity.error,
          .tolerance = fidelity.tolerance,
          .answers = fidelity.answers,
          .agreeing_answers = fidelity.agreeing_answers,
          .expected_agreement = fidelity.expected_agreement,
          .mean_cosine = fidelity.mean_cosine,
          .worst_cosine = fidelity.worst_cosine,
          .worst_channel = fidelity.worst_channel};
}

QuantizedLayer public_layer(const nnferry::QuantizedLayer& layer) {
  return {.node = layer.node,
          .op = layer.op,
          .precision = layer.precision,
          .reason = layer.reason,
          .error_share = layer.error_share,
          .before = {layer.bytes.before, layer.milliseconds.before},
          .after = {layer.bytes.after, layer.milliseconds.after}};
}

Quantized public_result(const QuantizeReport& report) {
  const nnferry::Verification& found = report.verification;
  std::vector<Fidelity> fidelity;
  for (const lossy::Fidelity& output : report.fidelity) fidelity.push_back(public_fidelity(output));
  std::vector<QuantizedLayer> layers;
  for (const nnferry::QuantizedLayer& layer : report.layers) layers.push_back(public_layer(layer));
  return {{Access::wrap({report.model, found.notes.lines(), report.is_translation}), public_report(found)},
          report.target,
          report.scheme,
          report.calibration_samples,
          report.held_out_samples,
          std::move(fidelity),
          {report.bytes.before, report.milliseconds.before},
          {report.bytes.after, report.milliseconds.after},
          found.notes.has(Code::kSlower),
          std::move(layers)};
}

Quantized quantize_source(Source source, const QuantizeOptions& options) {
  choose_shapes(source, options.shapes);
  Quantized result = public_result(nnferry::quantize(source, {.samples = inner_samples(options),
                                                              .weights = options.weights,
                                                              .tolerance = options.tolerance,
                                                              .measure = options.measure,
                                                              .target = options.target,
                                                              .python = options.python,
                                                              .report_path = options.report,
                                                              .strict = options.strict,
                                                              .threads = options.threads}));
  if (options.strict) require_passed(result.verification);
  return result;
}

}  // namespace

Quantized quantize(const Model& model, const QuantizeOptions& options) {
  return guarded([&] { return quantize_source(source_of(model), options); });
}

Quantized quantize(const std::string& path, const QuantizeOptions& options, const LoadOptions& loading) {
  return guarded([&] { return quantize_source(with_choices({.path = path}, loading), options); });
}

}  // namespace nnferry::v1
