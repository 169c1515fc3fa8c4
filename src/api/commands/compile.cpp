#include "api/commands/compile.h"

#include <algorithm>
#include <utility>

#include "api/compile/destination.h"
#include "api/compile/library_check.h"
#include "base/files/pipe_cache.h"
#include "base/text.h"
#include "compiler/output/header.h"
#include "compiler/output/sources.h"
#include "compiler/output/toolchain.h"
#include "ir/traversal.h"

namespace nnferry {
namespace {

bool has_zip_map(const Model& model) {
  bool found = false;
  for_each_node(model, [&](const Node& node) { found = found || node.op_type == "ZipMap"; });
  return found;
}

// The model that the library must agree with: translated, edited, and with a matrix in place of ZipMap's
// maps.
RewriteReport model_to_compile(const Source& source, const RewriteOptions& asked) {
  RewriteReport edited = convert(source, asked);
  if (!has_zip_map(*edited.model)) return edited;
  const RewriteReport plain =
      convert({.model = edited.model}, {.without = {"ZipMap"}, .verify = asked.verify});
  edited.model = plain.model;
  edited.verification.add(plain.verification);
  return edited;
}

// What was said of that model, and is also true of the library.
Verification findings_before_compiling(const Verification& found) {
  Verification kept = {.notes = found.notes};
  for (const Problem& finding : found.checked.all()) {
    if (finding.code != Code::kValid) kept.checked.add(finding.after("before compiling, "));
  }
  for (const Problem& gap : found.gaps.all()) {
    if (gap.code != Code::kUnchanged) kept.gaps.add(gap);
  }
  return kept;
}

std::vector<compiler::FixedModel> simplified_variants(std::vector<compiler::FixedModel> variants) {
  for (compiler::FixedModel& variant : variants)
    variant.model = convert({.model = variant.model}, {.simplify = true, .verify = false}).model;
  return variants;
}

// The library asks for BF16 only if it uses that.
compiler::Cpu cpu_for(std::string_view name, EnginePrecision precision) {
  compiler::Cpu cpu = compiler::cpu_named(name);
  cpu.processor.dots.bfloat16 = cpu.processor.dots.bfloat16 && precision == EnginePrecision::kBfloat16;
  return cpu;
}

std::vector<PortSummary> port_summaries(const std::vector<compiler::NamedPort>& ports,
                                        const std::vector<runtime::PortLayout>& layouts) {
  std::vector<PortSummary> summaries;
  for (const compiler::NamedPort& port : ports)
    summaries.push_back({port.name, compiler::port_text(port.dtype, layouts[summaries.size()])});
  return summaries;
}

void describe_model(const compiler::CompiledModel& model, CompileReport& report) {
  const runtime::Executable& executable = model.linked.executable;
  report.instructions = model.cpu.instructions();
  report.size_names = model.size_names;
  for (const runtime::Variant& variant : executable.variants)
    report.variants.push_back({variant.sizes, port_summaries(model.inputs, variant.inputs),
                               port_summaries(model.outputs, variant.outputs)});
  report.weight_bytes = model.linked.weight_bytes;
  report.prepared_bytes = executable.prepared_bytes;
  report.arena_bytes = executable.arena_size + executable.task_scratch;
  for (size_t index = 0; index < executable.variants.size(); ++index) {
    for (const auto& [node, branch, reason] : model.failing_branches[index]) {
      report.verification.notes.add(
          Code::kNote, fmt::format("{}a run that takes the {} of {} fails: {}",
                                   sizes_prefix(model.size_names, executable.variants[index].sizes), branch,
                                   node, reason));
    }
  }
}

}  // namespace

CompileReport compile(const Source& source, const CompileOptions& options) {
  const PipeCache pipes;
  const compiler::Cpu cpu = cpu_for(options.cpu, options.precision);
  if (!cpu.is_this_architecture && !options.writes_sources) {
    throw Error(ErrorKind::kUnsupported, fmt::format("this program has no objects for {}", cpu.name),
                advise("write sources for your cross compiler with {}", Option::kSource));
  }
  CompileReport report = {
      .folder = options.folder, .name = library_name(source, options.name), .cpu = cpu.name};
  report.files = files_of_library(report.name, cpu.is_this_architecture, options.writes_sources);
  require_replaceable(options.folder, report.name, report.files);
  if (cpu.is_this_architecture || options.rewrite.verify) compiler::require_toolchain();

  const RewriteReport original = model_to_compile(source, options.rewrite);
  report.verification = findings_before_compiling(original.verification);
  if (cpu.processor.dots.bfloat16) report.precision = options.precision;
  if (report.precision != options.precision) report.verification.notes.add(Code::kNote, kNoBfloat16);
  const std::vector<compiler::FixedModel> originals = variants_of(*original.model, options.sizes);
  const std::vector<compiler::FixedModel> variants = simplified_variants(originals);
  const auto plan_for = [&](const compiler::Cpu& target) {
    compiler::CompiledModel model = {report.name, target, names_of(options.sizes)};
    compiler::plan_model(variants, report.precision, model);
    return model;
  };
  const compiler::CompiledModel model = plan_for(cpu);
  describe_model(model, report);

  compiler::WorkFolder folder(options.folder);
  folder.write(report.name + ".h", compiler::header_of(model));
  if (options.writes_sources) compiler::write_sources(model, folder);
  const std::string library = "lib" + report.name + ".so";
  if (cpu.is_this_architecture) {
    compiler::build_libraries(model, folder);
    report.code_bytes = compiler::code_bytes_of(folder.path(library));
  }
  const LibraryCheck check = {originals, variants, original.samples, options.rewrite.tolerance};
  if (options.rewrite.verify && cpu.is_this_architecture && kernels::can_run(cpu.processor)) {
    check.run(folder.path(library), model, report);
  } else if (options.rewrite.verify) {
    // The same model for this machine has the same steps, apart from the layout of their weights.
    const compiler::CompiledModel twin = plan_for(cpu_for("native", report.precision));
    const compiler::WorkFolder other(options.folder);
    compiler::build_libraries(twin, other);
    check.run(other.path(library), twin, report);
    report.verification.gaps.add(Code::kRuntimeNotRun,
                                 fmt::format("the library for {}, which this machine cannot run", cpu.name),
                                 "compare its outputs on the device");
  }
  folder.deliver(report.files);
  return report;
}

}  // namespace nnferry
