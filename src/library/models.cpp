// Models, and the pipelines that take them.

#include "api/convert.h"
#include "api/diff.h"
#include "api/inspect.h"
#include "api/save_model.h"
#include "api/simplify.h"
#include "api/verified.h"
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
  return Access::wrap({std::make_shared<nnferry::Model>(std::move(loaded.model)), loaded.notes,
                       loaded.format == Format::kMxnet});
}

Source source_of(const Model& model, const std::vector<std::string>& shapes = {}) {
  Source source = {.model = Access::inner(model).model};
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
Result result_of(const Model& original, const Report& report) {
  const bool is_translation = Access::inner(original).is_translation;
  Result result = {Access::wrap({report.model, report.notes, is_translation}),
                   public_report(report.verification)};
  if (is_translation) {
    result.verification.not_checked.emplace_back(kTranslationNotVerified);
  }
  return result;
}

}  // namespace

std::string_view version() { return program_version(); }

std::vector<Port> Model::inputs() const {
  std::vector<Port> ports;
  for (const nnferry::Port& port : Access::inner(*this).model->graph->inputs()) {
    if (!port.value->has_initializer()) ports.push_back({port.value->name(), to_string(port.declared.type)});
  }
  return ports;
}

std::vector<Port> Model::outputs() const {
  std::vector<Port> ports;
  for (const nnferry::Port& port : Access::inner(*this).model->graph->outputs())
    ports.push_back({port.value->name(), to_string(port.declared.type)});
  return ports;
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
    Result result = result_of(model, nnferry::convert(source_of(model, options.shapes), inner));
    // Converting a checkpoint includes its translation, as on the command line.
    if (Access::inner(model).is_translation) result.verification.verdict = Verdict::kNotVerified;
    return result;
  });
}

Result simplify(const Model& model, const SimplifyOptions& options) {
  return guarded([&] {
    const nnferry::SimplifyOptions inner = {.skipped = options.skip,
                                            .keep_defaults = options.keep_defaults,
                                            .samples = samples_of(options.samples),
                                            .verify = options.verify,
                                            .float16 = options.float16};
    return result_of(model, simplify_file(source_of(model, options.shapes), inner));
  });
}

Verification diff(const Model& first, const Model& second, const std::optional<Tensors>& samples) {
  return guarded([&] {
    return public_report(
        nnferry::diff(source_of(first), {.other = source_of(second), .samples = samples_of(samples)}));
  });
}

}  // namespace nnferry::v1
