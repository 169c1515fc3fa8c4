#include <nanobind/stl/optional.h>

#include <optional>
#include <string>
#include <utility>

#include "api/diff.h"
#include "api/extract.h"
#include "api/verified.h"
#include "arrays.h"
#include "base/budget.h"
#include "base/mapped_file.h"
#include "base/pipes.h"
#include "interruptible.h"
#include "model.h"
#include "mxnet/params.h"
#include "opset/target.h"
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

// From a path, which may be empty, or a dict of values.
Samples to_samples(nb::handle inputs, Source source) {
  if (!nb::isinstance<nb::dict>(inputs)) return {.path = from_text(inputs)};
  const auto values = nb::borrow<nb::dict>(inputs);
  bool needs_declarations = false;
  for (const nb::handle value : values.values()) needs_declarations |= !nb::hasattr(value, "dtype");
  source.fixed_sizes = FixedSizes::kList;
  const auto declarations = [&] { return load_model(source).model; };
  return {.feeds = to_feeds(values, needs_declarations ? run_interruptibly(declarations) : Model())};
}

template <class Pipeline>
auto run_within(const MemoryBudget& budget, Pipeline pipeline) {
  const MemoryScope memory(budget);
  return run_interruptibly(pipeline);
}

const std::vector<std::string>& not_checked_in(const InferReport& report) { return report.not_checked; }
const std::vector<std::string>& not_checked_in(const auto& report) { return report.verification.not_checked; }

// The model, its report, and the lines of that to warn of.
template <class Pipeline>
nb::tuple rewritten(const MemoryBudget& budget, Pipeline pipeline) {
  const CopyingFiles copying;
  const auto report = run_within(budget, pipeline);
  return nb::make_tuple(PythonModel{report.model, report.is_translation}, to_report(report),
                        to_messages(doubts_among(not_checked_in(report))));
}

nb::tuple load(const BudgetedSource& source) {
  const CopyingFiles copying;
  LoadedModel loaded = run_interruptibly([&] { return load_model(source); });
  Verification report = {.notes = std::move(loaded.notes)};
  if (loaded.is_translation) report.not_checked = {kTranslationNotVerified};
  return nb::make_tuple(PythonModel{std::make_shared<Model>(std::move(loaded.model)), loaded.is_translation},
                        to_report(report), to_messages(report.not_checked));
}

nb::tuple convert_model(const BudgetedSource& source, const nb::bytes& output, std::optional<int> opset,
                        const nb::list& without, nb::handle inputs, bool verify, bool float16) {
  const RememberingPipes pipes;
  const ConvertOptions options = {.output_path = from_text(output),
                                  .opset = opset,
                                  .without = from_texts(without),
                                  .samples = to_samples(inputs, source),
                                  .verify = verify,
                                  .float16 = float16};
  return rewritten(source.budget, [&] { return convert(source, options); });
}

nb::tuple simplify_model(const BudgetedSource& source, const nb::bytes& output, const nb::list& skip,
                         std::optional<int64_t> max_growth, bool keep_defaults, nb::handle inputs,
                         bool verify, bool float16) {
  const RememberingPipes pipes;
  const SimplifyOptions options = {.output_path = from_text(output),
                                   .skipped = from_texts(skip),
                                   .max_growth = max_growth.value_or(SimplifyOptions().max_growth),
                                   .keep_defaults = keep_defaults,
                                   .samples = to_samples(inputs, source),
                                   .verify = verify,
                                   .float16 = float16};
  return rewritten(source.budget, [&] { return simplify_file(source, options); });
}

nb::tuple infer_shapes(const BudgetedSource& source, const nb::bytes& output) {
  const std::string path = from_text(output);
  return rewritten(source.budget, [&] { return infer(source, path); });
}

nb::tuple extract_piece(const BudgetedSource& source, const nb::bytes& output, const nb::list& start,
                        const nb::list& end, nb::handle inputs, bool verify) {
  const RememberingPipes pipes;
  const ExtractOptions options = {.output_path = from_text(output),
                                  .from = from_texts(start),
                                  .to = from_texts(end),
                                  .samples = to_samples(inputs, source),
                                  .verify = verify};
  return rewritten(source.budget, [&] { return extract(source, options); });
}

nb::object check_source(const BudgetedSource& source) {
  return to_report(run_within(source.budget, [&] { return check(source); }));
}

nb::object diff_models(const BudgetedSource& source, const BudgetedSource& other, nb::handle inputs) {
  const RememberingPipes pipes;
  const DiffOptions options = {.other = other, .samples = to_samples(inputs, source)};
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
           "outputs"_a, "max_memory"_a);
  m.attr("OLDEST_OPSET") = opset::kOldestTarget;
  m.attr("NEWEST_OPSET") = newest_opset();
  m.def("load", load);
  m.def("convert", convert_model, "source"_a, "output"_a, "opset"_a.none(), "without"_a, "inputs"_a,
        "verify"_a, "float16"_a);
  m.def("simplify", simplify_model, "source"_a, "output"_a, "skip"_a, "max_growth"_a.none(),
        "keep_defaults"_a, "inputs"_a, "verify"_a, "float16"_a);
  m.def("infer_shapes", infer_shapes);
  m.def("extract", extract_piece);
  m.def("check", check_source);
  m.def("diff", diff_models);
  m.def("weight_names", weight_names);
  m.def("pass_names", pass_names);
}

}  // namespace nnferry::python
