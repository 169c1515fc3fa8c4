// Models, and the pipelines that take them.

#include "api/commands/diff.h"
#include "api/commands/inspect.h"
#include "api/commands/probe.h"
#include "api/commands/rewrite.h"
#include "api/commands/targets.h"
#include "api/io/save_model.h"
#include "base/version.h"
#include "library/access.h"
#include "library/calls.h"
#include "target/profile_file.h"

namespace nnferry::v1 {
namespace {

Model load_from(Source source, const LoadOptions& options) {
  LoadedModel loaded = load_model(with_choices(std::move(source), options));
  return Access::wrap(
      {std::make_shared<nnferry::Model>(std::move(loaded.model)), loaded.notes, loaded.is_translation});
}

Result rewrite(const Source& source, const ConvertOptions& options, const std::string& python) {
  Result result = guarded([&] {
    const RewriteReport report =
        nnferry::convert(with_changes(source, options), inner_options(options, python));
    return Result{Access::wrap({report.model, report.verification.notes.lines(), report.is_translation}),
                  public_report(report.verification)};
  });
  if (options.checks.strict) require_passed(result.verification);
  return result;
}

Target public_target(const target::Profile& profile) {
  return {profile.name, profile.runtime, profile.version, profile.probed, target::profile_text(profile)};
}

std::vector<Target> public_targets(const std::string& name) {
  return guarded([&] {
    std::vector<Target> found;
    for (const auto& profile : list_targets(name).profiles) found.push_back(public_target(*profile));
    return found;
  });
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

std::vector<std::string> save(const Model& model, const std::string& path,
                              std::optional<bool> external_data) {
  return guarded([&] { return save_model(*Access::inner(model).model, path, {}, external_data); });
}

std::string serialize(const Model& model) {
  return guarded([&] { return serialize_model(*Access::inner(model).model); });
}

Findings check(const Model& model) { return check(model, ""); }

Findings check(const Model& model, const std::string& target) {
  return guarded([&] {
    const CheckReport report = nnferry::check(source_of(model), target).report;
    return Findings{to_public(report.violations), report.unchecked_operators};
  });
}

std::vector<Target> targets() { return public_targets(""); }

Target probe_target(const std::string& runtime, const std::string& python, const ProbeSettings& settings) {
  return guarded([&] {
    return public_target(*probe_runtime({runtime, python, settings.output, settings.operators}).profile);
  });
}

Target find_target(const std::string& target) {
  guarded([&] { require(!target.empty(), "the target's name is empty"); });
  return public_targets(target).front();
}

Result convert(const Model& model, const ConvertOptions& options) {
  return rewrite(source_of(model), options, "");
}

Result convert(const std::string& path, const ConvertOptions& options, const std::string& python,
               const LoadOptions& loading) {
  return rewrite(guarded([&] { return with_choices({.path = path}, loading); }), options, python);
}

Result simplify(const Model& model, const SimplifyOptions& options) {
  return convert(model, {.opset = options.opset,
                         .without = options.without,
                         .shapes = options.shapes,
                         .samples = options.samples,
                         .verify = options.verify,
                         .float16 = options.float16,
                         .simplify = true,
                         .skip = options.skip,
                         .keep_defaults = options.keep_defaults,
                         .checks = options.checks,
                         .edits = options.edits,
                         .target = options.target});
}

Verification diff(const Model& first, const Model& second, const std::optional<Tensors>& samples,
                  std::optional<double> tolerance) {
  return guarded([&] {
    return public_report(
        nnferry::diff(source_of(first), {source_of(second), samples_of(samples), tolerance}));
  });
}

}  // namespace nnferry::v1
