#include "api/commands/bench.h"

#include <algorithm>
#include <optional>

#include "api/commands/timing.h"
#include "api/io/model_with_inputs.h"
#include "api/io/run_files.h"
#include "kernels/simd/instruction_set.h"

namespace nnferry {
namespace {

constexpr double kDefaultTotalMs = 1000;
constexpr int kLeastDefaultRuns = 5;
constexpr int kProfiledRuns = 5;

double timed_run(const Session& session, const std::vector<Feeds>& inputs) {
  const Stopwatch watch;
  for (const Feeds& feeds : inputs) session.run(feeds);
  return watch.milliseconds();
}

}  // namespace

BenchReport bench(const Source& source, const BenchOptions& options) {
  std::optional<kernels::ScopedInstructionSet> held;
  if (!options.instruction_set.empty()) held.emplace(options.instruction_set);
  const Stopwatch loading;
  auto [loaded, first_inputs] =
      load_for_running(source, {.path = options.inputs_path, .pictures = options.pictures});
  const auto model = std::make_shared<const Model>(std::move(loaded.model));
  const SessionOptions asked{.threads = options.threads, .precision = options.precision};
  const Session session(model, asked);
  BenchReport report = {
      .load_ms = loading.milliseconds(), .threads = session.threads(), .notes = loaded.notes};
  std::vector<std::string> read = options.more_inputs_paths;
  read.push_back(options.inputs_path);
  check_run_output(options.output_path, *model->graph, source, read);
  std::vector<Feeds> inputs = {first_inputs};
  for (const std::string& path : options.more_inputs_paths) {
    inputs.push_back(RunFile(path, options.pictures).values_for(*model->graph, Side::kInput));
  }
  report.first_ms = timed_run(session, inputs);

  std::vector<double> times;
  const Stopwatch total;
  const int least_runs = options.runs > 0 ? options.runs : kLeastDefaultRuns;
  while (std::ssize(times) < least_runs || (options.runs == 0 && total.milliseconds() < kDefaultTotalMs)) {
    times.push_back(timed_run(session, inputs));
  }
  std::ranges::sort(times);
  report.runs = static_cast<int>(times.size());
  report.min_ms = times.front();
  report.median_ms = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  if (options.profile) {
    Profile profile = best_profile(session, inputs.front(), std::min(report.runs, kProfiledRuns));
    report.profile = std::move(profile.steps);
    report.notes.insert(report.notes.end(), profile.notes.begin(), profile.notes.end());
  }
  if (options.output_path.empty() && options.precision == EnginePrecision::kFloat32) return report;
  const std::vector<Datum> results = session.run(inputs.front());
  report.precision = precision_cost(model, asked, session.precision(), inputs.front(), results, report.notes);
  if (!options.output_path.empty()) write_outputs(options.output_path, *model->graph, results);
  return report;
}

}  // namespace nnferry
