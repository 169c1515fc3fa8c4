#include "verify/runtimes/runtime_trial.h"

#include <algorithm>

#include "base/text.h"
#include "ir/op_types.h"
#include "ir/traversal.h"
#include "verify/rounding/int8_activations.h"
#include "verify/rounding/jitter.h"
#include "verify/verification.h"

namespace nnferry {
namespace {

constexpr double kErrorOfQuantizing = 0.1;

double error_of(const Node& node) {
  const bool quantizes = is_any_of(node, {"DynamicQuantizeLinear", "QuantizeLinear"}) || requantizes(node) ||
                         allows_int8_activations(node) || node.op_type == "DynamicQuantizeMatMul";
  if (quantizes && node.input(0) != nullptr && !node.input(0)->fact.constant) return kErrorOfQuantizing;
  const DType dtype = node.output() != nullptr ? node.output()->fact.dtype : DType::kUnknown;
  return dtype == DType::kBfloat16 ? kErrorOfBfloat16 : dtype == DType::kFloat16 ? kErrorOfFloat16 : 0;
}

// Generous, since it only has to end a hang: converters are slow, and so are simulators.
std::chrono::seconds time_limit_for(const Graph& graph, int64_t sample_count) {
  constexpr int64_t kLeastSeconds = 60;
  constexpr int64_t kWeightsPerSecond = 250'000;
  constexpr int64_t kNodesPerSecond = 10;
  int64_t weights = 0;
  for (const Value* weight : graph.initializers()) {
    if (weight->initializer) weights += weight->initializer->tensor.size();
  }
  const int64_t per_sample = weights / kWeightsPerSecond + graph.node_count() / kNodesPerSecond;
  return std::chrono::seconds(kLeastSeconds + (1 + sample_count) * per_sample);
}

}  // namespace

std::string_view RuntimeFailure::verb() const {
  switch (ending) {
    case RuntimeRun::Ending::kRefused:
      return "refuses";
    case RuntimeRun::Ending::kCrashed:
      return "crashes on";
    case RuntimeRun::Ending::kTimedOut:
      return "hangs on";
    case RuntimeRun::Ending::kRan:
      break;
  }
  return "miscomputes";
}

double tolerance_in(const RealRuntime& runtime, const Model& model) {
  double tolerance = runtime.tolerance();
  for_each_node(model, [&](const Node& node) { tolerance = std::max(tolerance, error_of(node)); });
  return tolerance;
}

RuntimeRun run_in_time(RealRuntime& runtime, const Model& model, std::span<const Feeds> samples) {
  return runtime.run(model, samples, time_limit_for(*model.graph, std::ssize(samples)));
}

std::vector<RuntimeFailure> failures_of(const RuntimeRun& run, const Graph& graph,
                                        std::span<const std::vector<Datum>> expected, double tolerance) {
  if (!run.ran()) return {{run.ending, run.message}};
  std::vector<RuntimeFailure> failures;
  for (size_t sample = 0; sample < expected.size(); ++sample) {
    for (size_t output = 0; output < graph.outputs().size(); ++output) {
      const Datum& wanted = expected[sample].at(output);
      if (wanted.omitted()) continue;
      const std::string mismatch = runtime_mismatch(wanted, run.outputs.at(sample).at(output), tolerance);
      if (mismatch.empty()) continue;
      failures.push_back({run.ending, fmt::format("in {}, {}", quote(graph.output(output)->name()), mismatch),
                          sample, output});
    }
  }
  return failures;
}

}  // namespace nnferry
