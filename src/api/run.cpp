#include "api/run.h"

#include <algorithm>

#include "analysis/structure.h"
#include "api/run_files.h"
#include "api/spare_inputs.h"
#include "base/error.h"
#include "base/near_names.h"
#include "base/pipes.h"
#include "base/text.h"
#include "engine/session.h"
#include "interp/feeds.h"
#include "interp/interpreter.h"
#include "verify/samples.h"

namespace nnferry {
namespace {

std::vector<InputChoice> shapes_of(const Feeds& arrays) {
  std::vector<InputChoice> choices;
  for (const NamedDatum& array : arrays) {
    if (array.datum.kind() != Kind::kTensor) continue;
    const Ints& sizes = array.datum.tensor().shape();
    if (sizes.empty() || std::ranges::count(sizes, 0) > 0) continue;  // no shapes to MXNet
    const bool is_positional = array.name == fmt::format("arr_{}", choices.size());
    choices.push_back({is_positional ? "" : array.name, shape_of(sizes)});
  }
  return choices;
}

// Many real models break a rule and still run, but a name defined twice leaves their meaning open.
LoadedModel with_faults_noted(LoadedModel loaded) {
  const std::vector<Problem> faults = structural_violations(loaded.model);
  if (!faults.empty()) {
    loaded.notes.push_back(fmt::format("the model is not valid ONNX ({}); `nnferry check` lists every fault",
                                       faults.front().text()));
  }
  return loaded;
}

Feeds read_expected(const std::string& path, const Graph& graph) {
  Feeds expected = RunFile(path).values_for(graph, Side::kOutput);
  require(!expected.empty(), "{} holds no outputs to compare with", quote(path));
  std::vector<std::string> names;
  std::vector<std::string> quoted;
  for (const Port& port : graph.outputs()) {
    names.push_back(port.value->name());
    quoted.push_back(quote(names.back()));
  }
  for (const NamedDatum& value : expected) {
    if (std::ranges::count(names, value.name) > 0) continue;
    const std::string suggestion = suggest_names(value.name, names);
    fail("{} holds {}, which is not an output; the outputs are {}{}", quote(path), quote(value.name),
         join(quoted), suggestion.empty() ? "" : "; " + suggestion);
  }
  return expected;
}

Comparison compare_with_stored(const Datum& expected, const Datum& actual) {
  const bool stored_as_array = expected.kind() == Kind::kTensor && actual.kind() != Kind::kTensor;
  return compare(expected, stored_as_array ? as_array(actual) : actual);
}

}  // namespace

Feeds read_inputs(const LoadedModel& loaded, const RunFile& file) {
  Feeds inputs = file.values_for(*loaded.model.graph, Side::kInput);
  std::erase_if(inputs,
                [&](const NamedDatum& input) { return std::ranges::count(loaded.labels, input.name) > 0; });
  check_feeds(loaded.model, inputs);
  return inputs;
}

ModelWithInputs load_with_inputs(const Source& source, const Samples& samples, ShapesFromInputs shapes) {
  if (samples.empty()) return {with_faults_noted(load_model(source))};
  const RunFile file(samples);
  LoadedModel loaded = load_model(
      source, shapes == ShapesFromInputs::kYes ? shapes_of(file.arrays()) : std::vector<InputChoice>{});
  Feeds inputs = read_inputs(loaded, file);
  return {with_faults_noted(std::move(loaded)), std::move(inputs)};
}

ModelWithInputs load_for_running(const Source& source, const std::string& inputs_path) {
  ModelWithInputs result = load_with_inputs(source, {inputs_path}, ShapesFromInputs::kYes);
  if (result.inputs) return result;
  result.inputs = generate_inputs(result.loaded.model);
  if (!result.inputs->empty())
    result.loaded.notes.push_back("no --inputs given; generated " + describe(*result.inputs));
  return result;
}

bool RunReport::agrees() const {
  return std::ranges::all_of(
      outputs, [](const RunOutput& output) { return !output.comparison || output.comparison->agrees(); });
}

RunReport run(const Source& source, const RunOptions& options) {
  const RememberingPipes pipes;
  auto [loaded, inputs] = load_for_running(source, options.inputs_path);
  const auto model = std::make_shared<const Model>(std::move(loaded.model));
  const Graph& graph = *model->graph;
  const bool compares = !options.expected_path.empty();
  require(!compares || inputs->empty() || !options.inputs_path.empty(),
          "--expect needs --inputs: the inputs that gave those outputs");
  if (!options.output_path.empty()) {
    check_output_path(options.output_path, graph);
    std::vector<std::string> read = output_files(options.expected_path);
    read.insert(read.end(), {file_of(source), options.inputs_path});
    for (const std::string& path : output_files(options.output_path)) require_spares(path, source, read);
  }
  const Feeds expected = compares ? read_expected(options.expected_path, graph) : Feeds{};

  const std::vector<Datum> results =
      options.reference ? Interpreter(*model).run(*inputs) : Session(model, {options.threads}).run(*inputs);

  RunReport report = {.notes = std::move(loaded.notes)};
  Feeds outputs;
  for (size_t position = 0; position < results.size(); ++position) {
    const std::string& name = graph.output(position)->name();
    outputs.push_back({name, results[position]});
    report.outputs.push_back({name, results[position]});
    if (const Datum* wanted = find_named(expected, name)) {
      report.outputs.back().comparison = compare_with_stored(*wanted, results[position]);
    } else if (compares) {
      report.notes.push_back(
          fmt::format("output {} was not compared: --expect does not hold it", quote(name)));
    }
  }
  if (!options.output_path.empty()) write_outputs(options.output_path, graph, outputs);
  return report;
}

}  // namespace nnferry
