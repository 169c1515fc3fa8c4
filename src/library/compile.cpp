#include "api/commands/compile.h"

#include "library/access.h"
#include "library/calls.h"

namespace nnferry::v1 {
namespace {

Compiled public_library(const CompileReport& report) {
  Compiled result = {.name = report.name,
                     .files = report.files,
                     .instructions = report.instructions,
                     .precision = public_precision(report.precision),
                     .code_bytes = report.code_bytes,
                     .weight_bytes = report.weight_bytes,
                     .prepared_bytes = report.prepared_bytes,
                     .arena_bytes = report.arena_bytes,
                     .verification = public_report(report.verification)};
  for (const nnferry::CompiledVariant& variant : report.variants)
    result.variants.push_back(
        {variant.sizes, public_ports(variant.inputs), public_ports(variant.outputs), variant.milliseconds});
  return result;
}

Compiled compile_source(const Source& source, const std::string& folder, const CompileOptions& options) {
  const ConvertOptions changes = {.shapes = options.shapes,
                                  .samples = options.samples,
                                  .verify = options.verify,
                                  .checks = options.checks,
                                  .edits = options.edits};
  nnferry::CompileOptions inner = {.folder = folder,
                                   .name = options.name,
                                   .cpu = options.cpu,
                                   .writes_sources = options.source,
                                   .precision = inner_precision(options.precision),
                                   .rewrite = inner_options(changes, options.python)};
  for (const std::string& text : options.sizes) inner.sizes.push_back(parse_size_choice(text));
  Compiled result = public_library(nnferry::compile(with_changes(source, changes), inner));
  if (options.checks.strict) require_passed(result.verification);
  return result;
}

}  // namespace

Compiled compile(const Model& model, const std::string& folder, const CompileOptions& options) {
  return guarded([&] { return compile_source(source_of(model), folder, options); });
}

Compiled compile(const std::string& path, const std::string& folder, const CompileOptions& options,
                 const LoadOptions& loading) {
  return guarded([&] { return compile_source(with_choices({.path = path}, loading), folder, options); });
}

}  // namespace nnferry::v1
