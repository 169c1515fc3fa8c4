#include "api/quantize/savings.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "api/commands/timing.h"
#include "base/progress.h"
#include "engine/bind/stage.h"
#include "ir/traversal.h"
#include "rewrite/stored_values.h"

namespace nnferry {
namespace {

using lossy::quant::Layer;
using lossy::quant::RoundedWeights;

constexpr double kTimingMs = 100;
constexpr int kLeastTimedRuns = 3;
constexpr int kMostTimedRuns = 200;
// Less is within the noise of a measurement.
constexpr double kSlowerFrom = 1.02;

struct Times {
  double total = INFINITY;
  std::vector<StepProfile> steps;
};

// The first two runs also pack the weights.
Times times_of(const std::shared_ptr<const Model>& model, const Feeds& sample) {
  const Session session(model, {.threads = 1});
  Times times;
  const Stopwatch all;
  int runs = 0;
  for (;
       runs < kLeastTimedRuns || (runs < kMostTimedRuns && all.milliseconds() < kTimingMs + 2 * times.total);
       ++runs) {
    const Stopwatch one;
    session.run(sample);
    times.total = std::min(times.total, one.milliseconds());
  }
  times.steps = best_profile(session, sample, std::min(runs - 2, kLeastTimedRuns)).steps;
  return times;
}

// A step that runs several layers is named after the first, and its time is shared evenly.
void share_out(const std::vector<StepProfile>& steps, std::vector<QuantizedLayer>& layers,
               double BeforeAndAfter<double>::*when) {
  std::map<std::string_view, double> by_node;
  for (const StepProfile& step : steps) by_node[step.node] += step.milliseconds;
  for (auto first = layers.begin(); first != layers.end();) {
    const auto end = std::find_if(first + 1, layers.end(), [&](const QuantizedLayer& layer) {
      return by_node.contains(layer.node) || layer.op != first->op;
    });
    const double share = by_node[first->node] / static_cast<double>(end - first);
    for (; first != end; ++first) first->milliseconds.*when = share;
  }
}

int64_t bytes_of(const Tensor& tensor) { return raw_size(tensor.dtype(), tensor.size()); }

QuantizedLayer unquantized(const Node& node, std::string_view reason) {
  int64_t bytes = 0;
  for (const Value* input : node.inputs())
    bytes += stored_constant(input) != nullptr ? bytes_of(*stored_constant(input)) : 0;
  return {engine::display_name(node), node.op_type, "float32", std::string(reason), {}, {bytes, bytes}};
}

QuantizedLayer described_layer(const lossy::quant::Recipe& recipe, const lossy::quant::SearchResult& search,
                               size_t index) {
  const Layer& layer = recipe.layers[index];
  const bool is_quantized = search.selection.layers[index];
  QuantizedLayer row = unquantized(*layer.node, is_quantized ? "" : "too much error for the time saved");
  if (search.lone_layers.contains(index))
    row.reason = "between float layers, converting costs more than it saves";
  row.bytes = {bytes_of(layer.weights), bytes_of(layer.weights)};
  if (!search.error_shares.empty()) row.error_share = search.error_shares[index];
  if (const RoundedWeights* weights = recipe.weights_of(index, is_quantized)) {
    row.precision = fmt::format("int{}", weights->format.bits);
    row.bytes.after = bytes_of(weights->integers) + bytes_of(weights->scales) +
                      (weights->zero_points ? bytes_of(*weights->zero_points) : 0);
    if (is_quantized && weights->format.bits > recipe.scheme.weight_bits)
      row.reason = "runtimes pick rows only from tables of whole bytes";
  }
  return row;
}

std::vector<QuantizedLayer> layers_in_order(const Model& model, const lossy::quant::Quantizer& quantizer,
                                            const lossy::quant::SearchResult& search) {
  std::unordered_map<const Node*, QuantizedLayer> by_node;
  const lossy::quant::Recipe& recipe = quantizer.recipe();
  for (size_t index = 0; index < recipe.layers.size(); ++index)
    by_node[recipe.layers[index].node] = described_layer(recipe, search, index);
  for (const auto& [node, reason] : quantizer.skipped()) by_node[node] = unquantized(*node, reason);
  std::vector<QuantizedLayer> layers;
  for_each_node(model, [&](const Node& node) {
    if (by_node.contains(&node)) layers.push_back(by_node.at(&node));
  });
  return layers;
}

}  // namespace

void measure_savings(const std::shared_ptr<const Model>& original, const lossy::quant::Quantizer& quantizer,
                     const lossy::quant::SearchResult& search, const Feeds& sample, QuantizeReport& report) {
  Progress progress("timing", 2);
  report.bytes = {cost_of(*original).parameter_bytes, cost_of(*report.model).parameter_bytes};
  report.layers = layers_in_order(*original, quantizer, search);
  for (const auto when : {&BeforeAndAfter<double>::before, &BeforeAndAfter<double>::after}) {
    const Times times = times_of(when == &BeforeAndAfter<double>::before ? original : report.model, sample);
    report.milliseconds.*when = times.total;
    share_out(times.steps, report.layers, when);
    progress.advance();
  }
  const auto [before, after] = report.milliseconds;
  if (after > kSlowerFrom * before) {
    report.verification.notes.add(
        Code::kSlower,
        fmt::format("the result is slower than the original on this machine: {:.3g} ms, against {:.3g}",
                    after, before));
  }
}

}  // namespace nnferry
