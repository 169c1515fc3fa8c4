#include <nanobind/stl/optional.h>

#include <optional>
#include <string>
#include <utility>

#include "api/commands/compile.h"
#include "api/commands/diff.h"
#include "api/commands/probe.h"
#include "api/commands/quantize.h"
#include "api/commands/rewrite.h"
#include "arrays.h"
#include "base/budget.h"
#include "base/files/mapped_file.h"
#include "base/files/pipe_cache.h"
#include "compiler/output/bundle.h"
#include "interruptible.h"
#include "model.h"
#include "mxnet/files/params.h"
#include "opset/target.h"
#include "picture_options.h"
#include "reports.h"
#include "schema/schema.h"
#include "simplify/pass.h"
#include "text.h"

namespace nnferry::python {
namespace {

using namespace nb::literals;

// What every function takes.
struct BudgetedSource : Source {
  MemoryBudget budget;
};

// `shapes` and `dtypes` are spelled as after --shape and --dtype. `model` is a Model, a file's contents, or
// None.
void construct_source(BudgetedSource* self, const nb::bytes& path, nb::handle model, const nb::bytes& params,
                      const nb::list& shapes, const nb::list& dtypes, const nb::list& outputs,
                      int64_t max_memory) {
  Source source = {.path = from_text(path), .params_path = from_text(params), .outputs = from_texts(outputs)};
  if (nb::isinstance<PythonModel>(model)) {
    const auto& given = nb::cast<const PythonModel&>(model);
    source.model = given.model;
    source.is_translation = given.is_translation;
  } else if (!model.is_none()) {
    source.contents = Bytes::adopt(from_text(model));
  }
  for (const std::string& text : from_texts(shapes)) source.inputs.push_back(parse_shape_choice(text));
  for (const std::string& text : from_texts(dtypes)) source.inputs.push_back(parse_dtype_choice(text));
  new (self) BudgetedSource{std::move(source), MemoryBudget(max_memory)};
}

// From a path, which may be empty, or a list of dicts of values.
Samples to_samples(nb::handle given, Source source, PictureOptions pictures = {}) {
  Samples samples = {.pictures = std::move(pictures)};
  if (!nb::isinstance<nb::list>(given)) {
    samples.path = from_text(given);
    return samples;
  }
  source.fixed_sizes = FixedSizes::kList;
  std::erase_if(source.inputs,
                [](const InputChoice& choice) { return choice.dtype.has_value(); });  // it may be an edit
  std::optional<Model> declarations;
  const Model none;
  for (const nb::handle sample : nb::borrow<nb::list>(given)) {
    const auto values = nb::cast<nb::dict>(sample);
    for (const nb::handle value : values.values()) {
      if (!declarations && !nb::hasattr(value, "dtype"))
        declarations = run_interruptibly([&] { return load_model(source).model; });
    }
    samples.feeds.push_back(to_feeds(values, declarations ? *declarations : none));
  }
  return samples;
}

template <class Pipeline>
auto run_within(const MemoryBudget& budget, Pipeline pipeline) {
  const MemoryScope memory(budget);
  return run_interruptibly(pipeline);
}

// The model and its report.
template <class Pipeline>
nb::tuple rewritten(const MemoryBudget& budget, Pipeline pipeline) {
  const FileCopyScope copying;
  const auto report = run_within(budget, pipeline);
  return nb::make_tuple(PythonModel{report.model, report.is_translation}, to_report(report));
}

nb::tuple load(const BudgetedSource& source) {
  const FileCopyScope copying;
  LoadedModel loaded = run_interruptibly([&] { return load_model(source); });
  Verification report;
  report.notes.add_notes(loaded.notes);
  if (loaded.is_translation) report.gaps.add(translation_not_verified());
  return nb::make_tuple(PythonModel{std::make_shared<Model>(std::move(loaded.model)), loaded.is_translation},
                        to_report(report));
}

// `given` is a nnferry._edits.Edits.
edits::Options to_edits(nb::handle given) {
  const auto texts = [&](const char* name) { return from_texts(nb::cast<nb::list>(given.attr(name))); };
  edits::Options options = {.int32 = nb::cast<bool>(given.attr("int32")),
                            .dequantize = nb::cast<bool>(given.attr("dequantize")),
                            .ir_version = nb::cast<std::optional<int>>(given.attr("ir_version")),
                            .external_data = nb::cast<std::optional<bool>>(given.attr("external_data"))};
  for (const std::string& text : texts("layouts")) options.layouts.push_back(edits::parse_layout(text));
  for (const std::string& text : texts("normalize"))
    options.normalizations.push_back(edits::parse_normalization(text));
  for (const auto [name, text] : nb::cast<nb::dict>(given.attr("frozen_texts")))
    options.frozen.push_back({from_text(name), from_text(text)});
  for (const auto& [name, value] : to_feeds(nb::cast<nb::dict>(given.attr("frozen_arrays")), Model()))
    options.frozen.push_back({name, "", value.tensor()});
  for (const auto [before, after] : nb::cast<nb::dict>(given.attr("rename")))
    options.renamings.push_back({from_text(before), from_text(after)});
  return options;
}

// `given` is a nnferry._arguments.RewriteOptions.
RewriteOptions to_rewrite_options(const Source& source, nb::handle given) {
  const auto texts = [&](const char* name) { return from_texts(given.attr(name)); };
  const auto flag = [&](const char* name) { return nb::cast<bool>(given.attr(name)); };
  return {.output_path = from_text(given.attr("output")),
          .from = texts("start"),
          .to = texts("end"),
          .opset = nb::cast<std::optional<int>>(given.attr("opset")),
          .without = texts("without"),
          .simplify = flag("simplify"),
          .skipped = texts("skip"),
          .max_growth = nb::cast<std::optional<int64_t>>(given.attr("max_growth")),
          .keep_defaults = flag("keep_defaults"),
          .float16 = flag("float16"),
          .edits = to_edits(given.attr("edits")),
          .target = from_text(given.attr("target")),
          .verify = flag("verify"),
          .strict = flag("strict"),
          .samples = to_samples(given.attr("inputs"), source, to_picture_options(given.attr("pictures"))),
          .expected = to_samples(given.attr("expect"), source),
          .python = from_text(given.attr("python")),
          .tolerance = nb::cast<std::optional<double>>(given.attr("tolerance"))};
}

nb::tuple rewrite(const BudgetedSource& source, nb::handle given) {
  const PipeCache pipes;
  const RewriteOptions options = to_rewrite_options(source, given);
  return rewritten(source.budget, [&] { return convert(source, options); });
}

// `given` is a nnferry.compilation._CompileOptions.
nb::object compile_source(const BudgetedSource& source, nb::handle given) {
  const PipeCache pipes;
  compiler::use_bundle_of(from_text(given.attr("program")));
  CompileOptions options = {.folder = from_text(given.attr("output")),
                            .name = from_text(given.attr("name")),
                            .cpu = from_text(given.attr("cpu")),
                            .writes_sources = nb::cast<bool>(given.attr("source")),
                            .precision = nb::cast<bool>(given.attr("in_bfloat16"))
                                             ? EnginePrecision::kBfloat16
                                             : EnginePrecision::kFloat32,
                            .rewrite = to_rewrite_options(source, given.attr("rewrite"))};
  for (const std::string& text : from_texts(given.attr("sizes")))
    options.sizes.push_back(parse_size_choice(text));
  return to_report(run_within(source.budget, [&] { return compile(source, options); }));
}

// `given` is a nnferry._calibration.LazySamples, and must outlive the result.
Samples to_lazy_samples(nb::handle given) {
  const auto load = [given](size_t index) {
    const nb::gil_scoped_acquire locked;
    return to_feeds(nb::cast<nb::dict>(given[nb::int_(index)]), Model());
  };
  return {.count = nb::len(given), .load = load};
}

// `given` is a nnferry._calibration.QuantizeOptions.
nb::tuple quantize_source(const BudgetedSource& source, nb::handle given) {
  const PipeCache pipes;
  const nb::object inputs = given.attr("inputs");
  const bool is_lazy = !nb::isinstance<nb::bytes>(inputs) && !nb::isinstance<nb::list>(inputs);
  QuantizeOptions options = {.output_path = from_text(given.attr("output")),
                             .samples = is_lazy ? to_lazy_samples(inputs) : to_samples(inputs, source),
                             .weights = from_text(given.attr("weights")),
                             .tolerance = nb::cast<std::optional<double>>(given.attr("tolerance")),
                             .measure = from_text(given.attr("measure")),
                             .target = from_text(given.attr("target")),
                             .python = from_text(given.attr("python")),
                             .report_path = from_text(given.attr("report")),
                             .strict = nb::cast<bool>(given.attr("strict")),
                             .threads = nb::cast<int>(given.attr("threads"))};
  options.samples.pictures = to_picture_options(given.attr("pictures"));
  return rewritten(source.budget, [&] { return quantize(source, options); });
}

nb::tuple infer_shapes(const BudgetedSource& source, const nb::bytes& output) {
  const std::string path = from_text(output);
  return rewritten(source.budget, [&] { return infer(source, path); });
}

nb::object check_source(const BudgetedSource& source, const nb::bytes& target) {
  const std::string name = from_text(target);
  return to_report(run_within(source.budget, [&] { return check(source, name); }));
}

nb::tuple targets(const nb::bytes& target) { return to_targets(list_targets(from_text(target))); }

nb::tuple probe_target(const nb::str& runtime, const nb::bytes& python, const nb::bytes& output,
                       nb::handle operators) {
  const ProbeOptions options = {from_text(runtime), from_text(python), from_text(output),
                                from_texts(operators)};
  const ProbeReport report = run_interruptibly([&] { return probe_runtime(options); });
  return to_targets({.profiles = {report.profile}});
}

nb::object diff_models(const BudgetedSource& source, const BudgetedSource& other, nb::handle inputs,
                       nb::handle pictures, std::optional<double> tolerance, const nb::bytes& python) {
  const PipeCache pipes;
  const DiffOptions options = {other, to_samples(inputs, source, to_picture_options(pictures)), tolerance,
                               from_text(python)};
  return to_report(run_within(source.budget, [&] { return diff(source, options); }));
}

nb::tuple weight_names(const nb::bytes& params) {
  return to_tuple(mxnet::read_params(map_file(from_text(params))),
                  [](const mxnet::NamedArray& array) { return to_str(array.name); });
}

nb::tuple pass_names() {
  return to_tuple(simplify::all_passes(), [](const simplify::Pass& pass) { return to_str(pass.name); });
}

}  // namespace

void bind_pipelines(nb::module_& m) {
  nb::class_<BudgetedSource>(m, "Source", nb::is_final())
      .def("__init__", construct_source, "path"_a, "model"_a.none(), "params"_a, "shapes"_a, "dtypes"_a,
           "outputs"_a, "max_memory"_a)
      .def("set_data_folder",
           [](BudgetedSource& source, const nb::bytes& folder) { source.data_folder = from_text(folder); });
  m.attr("OLDEST_OPSET") = opset::kOldestTarget;
  m.attr("NEWEST_OPSET") = newest_opset();
  m.def("load", load);
  m.def("rewrite", rewrite);
  m.def("quantize", quantize_source);
  m.def("compile", compile_source);
  m.def("infer_shapes", infer_shapes);
  m.def("check", check_source);
  m.def("targets", targets);
  m.def("probe", probe_target);
  m.def("diff", diff_models, "source"_a, "other"_a, "inputs"_a, "pictures"_a, "tolerance"_a.none(),
        "python"_a);
  m.def("weight_names", weight_names);
  m.def("pass_names", pass_names);
  m.def("mxnet_operators", [] { return to_tuple(supported_operators("mxnet").mxnet, to_str); });
}

}  // namespace nnferry::python
