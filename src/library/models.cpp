// Models, and the pipelines that take them.

#include "api/convert.h"
#include "api/diff.h"
#include "api/inspect.h"
#include "api/save_model.h"
#include "api/simplify.h"
#include "base/version.h"
#include "library/access.h"

namespace nnferry::v1 {
namespace {

void choose_shapes(Source& source, const std::vector<std::string>& shapes) {
  for (const std::string& text : shapes) source.inputs.push_back(parse_shape_choice(text));
}

Model load_from(Source source, const LoadOptions& options) {
  source.params_path = options.params;
  source.outputs = options.outputs;
  choose_shapes(source, options.shapes);
  for (const std::string& text : options.dtypes) source.inputs.push_back(parse_dtype_choice(text));
  LoadedModel loaded = load_model(source);
  return Access::wrap(
      {std::make_shared<nnferry::Model>(std::move(loaded.model)), loaded.notes, loaded.is_translation});
}

Source source_of(const Model& model, const std::vector<std::string>& shapes = {}) {
  Source source = {.model = Access::inner(model).model,
                   .is_translation = Access::inner(model).is_translation};
  choose_shapes(source, shapes);
  return source;
}

Samples samples_of(const std::optional<Tensors>& tensors) {
  return tensors ? Samples{.feeds = to_inner(*tensors)} : Samples{};
}

Verification public_report(const nnferry::Verification& report) {
  Verification result = {.checked = report.checked, .not_checked = report.not_checked, .notes = report.notes};
  if (report.verdict == nnferry::Verdict::kPassed) result.verdict = Verdict::kPassed;
  if (report.verdict == nnferry::Verdict::kFailed) result.verdict = Verdict::kFailed;
  if (report.divergence) result.divergence = to_public(*report.divergence);
  return result;
}

template <class Report>
Result result_of(const Report& report) {
  return {Access::wrap({report.model, report.notes, report.is_translation}),
          public_report(report.verification)};
}

std::vector<Port> public_ports(const std::vector<PortSummary>& summaries) {
  std::vector<Port> ports;
  for (const auto& [name, type] : summaries) ports.push_back({name, type});
  return ports;
}

}  // namespace

std::string_view version() { return program_version(); }

std::vector<Port> Model::inputs() const {
  return public_ports(summarize_inputs(*Access::inner(*this).model->graph));
}

std::vector<Port> Model::outputs() const {
  return public_ports(summarize_outputs(*Access::inner(*this).model->graph));
}

int Model::opset() const {
  return static_cast<int>(imported_opset(Access::inner(*this).model->opsets).value_or(0));
}

int64_t Model::node_count() const { return Access::inner(*this).model->graph->node_count(); }

const std::vector<std::string>& Model::notes() const { return Access::inner(*this).notes; }

Model load(const std::string& path, const LoadOptions& options) {
  return guarded([&] { return load_from({.path = path}, options); });
}

Model parse(std::string contents, const LoadOptions& options) {
  return guarded([&] { return load_from({.contents = Bytes::adopt(std::move(contents))}, options); });
}

std::vector<std::string> save(const Model& model, const std::string& path) {
  return guarded([&] { return save_model(*Access::inner(model).model, path); });
}

std::string serialize(const Model& model) {
  return guarded([&] { return serialize_model(*Access::inner(model).model); });
}

Findings check(const Model& model) {
  return guarded([&] {
    const CheckReport report = nnferry::check(source_of(model)).report;
    return Findings{to_public(report.violations), report.unchecked_operators};
  });
}

Result convert(const Model& model, const ConvertOptions& options) {
  return guarded([&] {
    const nnferry::ConvertOptions inner = {.opset = options.opset,
                                           .without = options.without,
                                           .samples = samples_of(options.samples),
                                           .verify = options.verify,
                                           .float16 = options.float16};
    return result_of(nnferry::convert(source_of(model, options.shapes), inner));
  });
}

Result simplify(const Model& model, const SimplifyOptions& options) {
  return guarded([&] {
    const nnferry::SimplifyOptions inner = {.skipped = options.skip,
                                            .keep_defaults = options.keep_defaults,
                                            .samples = samples_of(options.samples),
                                            .verify = options.verify,
                                            .float16 = options.float16};
    return result_of(simplify_file(source_of(model, options.shapes), inner));
  });
}

Verification diff(const Model& first, const Model& second, const std::optional<Tensors>& samples) {
  return guarded([&] {
    return public_report(
        nnferry::diff(source_of(first), {.other = source_of(second), .samples = samples_of(samples)}));
  });
}

}  // namespace nnferry::v1
