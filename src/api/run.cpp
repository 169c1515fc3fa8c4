#include "api/run.h"

#include <algorithm>

#include "api/model_with_inputs.h"
#include "api/report_parts.h"
#include "api/run_files.h"
#include "base/error.h"
#include "base/feed_index.h"
#include "base/near_names.h"
#include "base/pipes.h"
#include "base/text.h"
#include "engine/session.h"
#include "interp/interpreter.h"

namespace nnferry {
namespace {

Feeds read_expected(const std::string& path, const Graph& graph) {
  Feeds expected = RunFile(path).values_for(graph, Side::kOutput);
  require(!expected.empty(), "{} holds no outputs to compare with", quote(path));
  const std::vector<std::string> names = output_names(graph);
  for (const NamedDatum& value : expected) {
    if (std::ranges::count(names, value.name) > 0) continue;
    const std::string suggestion = suggest_names(value.name, names);
    fail("{} holds {}, which is not an output; the outputs are {}{}", quote(path), quote(value.name),
         quoted_list(names), suggestion.empty() ? "" : "; " + suggestion);
  }
  return expected;
}

Comparison compare_with_stored(const Datum& expected, const Datum& actual) {
  const bool stored_as_array = expected.kind() == Kind::kTensor && actual.kind() != Kind::kTensor;
  return compare(expected, stored_as_array ? as_array(actual) : actual);
}

}  // namespace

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
  std::vector<std::string> read = output_files(options.expected_path);
  read.push_back(options.inputs_path);
  check_run_output(options.output_path, graph, source, read);
  const Feeds expected = compares ? read_expected(options.expected_path, graph) : Feeds{};

  const std::vector<Datum> results =
      options.reference ? Interpreter(*model).run(*inputs) : Session(model, {options.threads}).run(*inputs);

  RunReport report = {.notes = std::move(loaded.notes)};
  const FeedIndex expected_by_name(expected);
  for (size_t position = 0; position < results.size(); ++position) {
    const std::string& name = graph.output(position)->name();
    report.outputs.push_back({name, results[position]});
    if (const Datum* wanted = expected_by_name.find(name)) {
      report.outputs.back().comparison = compare_with_stored(*wanted, results[position]);
    } else if (compares) {
      report.notes.push_back(
          fmt::format("output {} was not compared: --expect does not hold it", quote(name)));
    }
  }
  if (!options.output_path.empty()) write_outputs(options.output_path, graph, results);
  return report;
}

}  // namespace nnferry
