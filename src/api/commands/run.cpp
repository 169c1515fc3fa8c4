#include "api/commands/run.h"

#include <algorithm>
#include <optional>

#include "api/io/model_with_inputs.h"
#include "api/io/run_files.h"
#include "base/error.h"
#include "base/files/pipe_cache.h"
#include "base/text.h"
#include "engine/session.h"
#include "interp/interpreter.h"
#include "verify/rounding/int8_activations.h"
#include "verify/runs/expected_outputs.h"
#include "verify/work_limits.h"

namespace nnferry {
namespace {

// A difference is accepted only if the model's own rounding explains it and the output is not
// ill-conditioned.
void compare_outputs(const Model& model, const Feeds& inputs, const std::vector<Datum>& expected,
                     const std::vector<Datum>& results, std::optional<double> tolerance, RunReport& report) {
  const WorkBudget budget = verification_budget(model);
  const std::optional<OutputRule> rule =
      tolerance ? std::optional(OutputRule::within(*tolerance)) : std::nullopt;
  const std::vector<JudgedOutput> judged =
      ExpectedOutputJudge(model, rule)
          .judge(inputs, expected, results, ExpectedOutputJudge::ComputedBy::kOtherKernels);

  const std::string_view rounding = allows_int8_activations(*model.graph)
                                        ? "rounding activations to int8, which the model allows,"
                                        : "a change in last digits";
  for (size_t position = 0; position < judged.size(); ++position) {
    RunOutput& output = report.outputs[position];
    output.comparison = judged[position].comparison;
    const std::string name = "output " + quote(output.name);
    if (!output.comparison) {
      report.notes.push_back(fmt::format("{} was not compared: {} does not hold it", name, Option::kExpect));
    } else if (judged[position].explanation == Explanation::kIllConditioned) {
      output.comparison->mismatch =
          fmt::format("by up to {:.2g}; {} moves it as far, so these inputs cannot tell",
                      output.comparison->largest_error, rounding);
    } else if (judged[position].explanation == Explanation::kRounding) {
      report.notes.push_back(
          fmt::format("{} is past the tolerance, but no further than {} moves it", name, rounding));
    }
  }
}

std::vector<Datum> run_on_engine(const std::shared_ptr<const Model>& model, const Feeds& inputs,
                                 const RunOptions& options, RunReport& report) {
  const SessionOptions asked{.threads = options.threads, .precision = options.precision};
  std::optional<Session> session(std::in_place, model, asked);
  std::vector<Datum> results = session->run(inputs);
  const EnginePrecision used = session->precision();
  session.reset();  // before a second one packs its weights
  report.precision = precision_cost(model, asked, used, inputs, results, report.notes);
  return results;
}

}  // namespace

bool RunReport::agrees() const {
  return std::ranges::all_of(
      outputs, [](const RunOutput& output) { return !output.comparison || output.comparison->agrees(); });
}

RunReport run(const Source& source, const RunOptions& options) {
  const PipeCache pipes;
  check_tolerance(options.tolerance);
  auto [loaded, inputs] =
      load_for_running(source, {.path = options.inputs_path, .pictures = options.pictures});
  const auto model = std::make_shared<const Model>(std::move(loaded.model));
  const Graph& graph = *model->graph;
  const bool compares = !options.expected_path.empty();
  require(!compares || inputs.empty() || !options.inputs_path.empty(),
          "{} needs {}: the inputs that gave those outputs", Option::kExpect, Option::kInputs);
  std::vector<std::string> read = output_files(options.expected_path);
  read.push_back(options.inputs_path);
  check_run_output(options.output_path, graph, source, read);
  const std::vector<Datum> expected =
      compares ? expected_outputs(SampleFiles({options.expected_path}).at(0), graph) : std::vector<Datum>();

  RunReport report = {.notes = std::move(loaded.notes)};
  const std::vector<Datum> results =
      options.reference ? Interpreter(*model).run(inputs) : run_on_engine(model, inputs, options, report);
  for (size_t position = 0; position < results.size(); ++position)
    report.outputs.push_back({graph.output(position)->name(), results[position]});
  if (compares) compare_outputs(*model, inputs, expected, results, options.tolerance, report);
  if (!options.output_path.empty()) write_outputs(options.output_path, graph, results);
  return report;
}

}  // namespace nnferry
