#include "library/calls.h"

#include "base/text.h"
#include "library/access.h"

namespace nnferry::v1 {
namespace {

edits::Options inner_edits(const Edits& given) {
  edits::Options options = {
      .int32 = given.int32, .dequantize = given.dequantize, .ir_version = given.ir_version};
  for (const std::string& text : given.layouts) options.layouts.push_back(edits::parse_layout(text));
  for (const std::string& text : given.normalize)
    options.normalizations.push_back(edits::parse_normalization(text));
  for (const auto& [name, value] : to_inner(given.freeze))
    options.frozen.push_back({name, "", value.tensor()});
  for (const auto& [before, after] : given.rename) options.renamings.push_back({before, after});
  return options;
}

}  // namespace

void choose_shapes(Source& source, const std::vector<std::string>& shapes) {
  for (const std::string& text : shapes) source.inputs.push_back(parse_shape_choice(text));
}

Source with_choices(Source source, const LoadOptions& options) {
  source.params_path = options.params;
  source.outputs = options.outputs;
  choose_shapes(source, options.shapes);
  for (const std::string& text : options.dtypes) source.inputs.push_back(parse_dtype_choice(text));
  return source;
}

Source source_of(const Model& model, const std::vector<std::string>& shapes) {
  Source source = {.model = Access::inner(model).model,
                   .is_translation = Access::inner(model).is_translation};
  choose_shapes(source, shapes);
  return source;
}

Samples samples_of(const std::optional<Tensors>& tensors) {
  return tensors ? Samples{.feeds = {to_inner(*tensors)}} : Samples{};
}

Source with_changes(Source source, const ConvertOptions& options) {
  choose_shapes(source, options.shapes);
  for (const std::string& text : options.edits.dtypes) source.inputs.push_back(parse_dtype_choice(text));
  return source;
}

RewriteOptions inner_options(const ConvertOptions& options, const std::string& python) {
  const Checks& checks = options.checks;
  return {.from = options.from,
          .to = options.to,
          .opset = options.opset,
          .without = options.without,
          .simplify = options.simplify,
          .skipped = options.skip,
          .keep_defaults = options.keep_defaults,
          .float16 = options.float16,
          .edits = inner_edits(options.edits),
          .target = options.target,
          .verify = options.verify,
          .strict = checks.strict,
          .samples = options.samples ? samples_of(options.samples) : Samples{checks.samples_path},
          .expected = {checks.expected_path},
          .python = python,
          .tolerance = checks.tolerance};
}

EnginePrecision inner_precision(Precision precision) {
  return precision == Precision::kBfloat16 ? EnginePrecision::kBfloat16 : EnginePrecision::kFloat32;
}

Precision public_precision(EnginePrecision precision) {
  return precision == EnginePrecision::kBfloat16 ? Precision::kBfloat16 : Precision::kFloat32;
}

std::vector<Port> public_ports(const std::vector<PortSummary>& summaries) {
  std::vector<Port> ports;
  for (const auto& [name, type] : summaries) ports.push_back({name, type});
  return ports;
}

Verification public_report(const nnferry::Verification& report) {
  Verification result = {.checked = report.checked.lines(),
                         .not_checked = report.gaps.lines(),
                         .notes = report.notes.lines(),
                         .gaps = to_public(report.gaps.all())};
  if (report.verdict() == nnferry::Verdict::kPassed) result.verdict = Verdict::kPassed;
  if (report.verdict() == nnferry::Verdict::kFailed) result.verdict = Verdict::kFailed;
  if (report.divergence) result.divergence = to_public(*report.divergence);
  return result;
}

void require_passed(const Verification& found) {
  if (found.verdict != Verdict::kPassed)
    throw Error(ErrorKind::kNotVerified, join(found.not_checked, "\n"), found.gaps);
}

}  // namespace nnferry::v1
