#include "api/bench.h"

#include <algorithm>
#include <chrono>

#include "api/run.h"

namespace nnferry {
namespace {

constexpr double kDefaultTotalMs = 1000;
constexpr int kLeastDefaultRuns = 5;
constexpr int kProfiledRuns = 5;

class Stopwatch {
 public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

double timed_run(const Session& session, const Feeds& inputs) {
  const Stopwatch watch;
  session.run(inputs);
  return watch.milliseconds();
}

// The least time of each step. Random numbers may send a run another way, and then it does not count.
std::vector<StepProfile> best_profile(const Session& session, const Feeds& inputs, int runs) {
  std::vector<StepProfile> best = session.profile(inputs);
  for (int run = 1; run < runs; ++run) {
    const std::vector<StepProfile> next = session.profile(inputs);
    if (!std::ranges::equal(best, next, {}, &StepProfile::node, &StepProfile::node)) continue;
    for (size_t step = 0; step < best.size(); ++step) {
      best[step].milliseconds = std::min(best[step].milliseconds, next[step].milliseconds);
    }
  }
  return best;
}

}  // namespace

BenchReport bench(const Source& source, const BenchOptions& options) {
  const Stopwatch loading;
  auto [loaded, inputs] = load_for_running(source, options.inputs_path);
  const Session session(std::make_shared<const Model>(std::move(loaded.model)), {options.threads});
  BenchReport report = {
      .load_ms = loading.milliseconds(), .threads = session.threads(), .notes = loaded.notes};
  report.first_ms = timed_run(session, *inputs);

  std::vector<double> times;
  const Stopwatch total;
  const int least_runs = options.runs > 0 ? options.runs : kLeastDefaultRuns;
  while (std::ssize(times) < least_runs || (options.runs == 0 && total.milliseconds() < kDefaultTotalMs)) {
    times.push_back(timed_run(session, *inputs));
  }
  std::ranges::sort(times);
  report.runs = static_cast<int>(times.size());
  report.min_ms = times.front();
  report.median_ms = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  if (options.profile) report.profile = best_profile(session, *inputs, std::min(report.runs, kProfiledRuns));
  return report;
}

}  // namespace nnferry
