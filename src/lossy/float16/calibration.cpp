#include "lossy/float16/calibration.h"

#include <algorithm>
#include <span>
#include <utility>

#include "interp/interpreter.h"
#include "ir/traversal.h"
#include "verify/runs/graph_run.h"
#include "verify/work_limits.h"

namespace nnferry::lossy {
namespace {

void record(Ranges& ranges, const Value* value, const Datum& datum) {
  if (value != nullptr && datum.kind() == Kind::kTensor && datum.dtype() == DType::kFloat)
    ranges[value].include(datum.tensor());
}

// A body's inputs come from the node's inputs or from the previous iteration, so their ranges bound it.
void bound_body_inputs(const Node& owner, Ranges& ranges) {
  for (const Graph* body : owner.subgraphs()) {
    Values sources(owner.inputs().begin(), owner.inputs().end());
    for (const Port& port : body->outputs()) sources.push_back(port.value);
    Range bound;
    for (const Value* source : sources) {
      if (ranges.contains(source)) bound.include(ranges.at(source));
    }
    for (const Port& port : body->inputs()) ranges[port.value] = bound;
  }
}

void record_run(const Model& model, const Interpreter& interpreter, const Feeds& feeds, Ranges& ranges) {
  Ranges seen = ranges;  // a run that fails leaves no trace
  for (const auto& [input, datum] : bind_inputs(*model.graph, feeds)) record(seen, input, datum);
  interpreter.run(feeds, [&](const Node& node, std::span<const Datum> data) {
    for (size_t position = 0; position < data.size(); ++position)
      record(seen, node.output(position), data[position]);
  });
  ranges = std::move(seen);
}

}  // namespace

Calibration calibrate(const Model& model, const GivenSamples& given) {
  const Interpreter interpreter(model, Unrunnable::kFailWhenReached);
  Calibration found;
  double work = 0;
  const auto run = [&](const Feeds& feeds, SampleKind /*kind*/) {
    const WorkBudget budget(kUnlimitedWork);
    record_run(model, interpreter, feeds, found.ranges);
    work += budget.spent();
    found.has_samples = true;
    return SampleOutcome{.counts = true, .is_clean = true};
  };
  Verification unused;  // verification meets the same obstacles, and reports them
  try {
    SampleLoop(model, nullptr, given, Extremes::kInclude)
        .run({run, [&](bool /*for_other_sizes*/) { return work < 2 * kSamplingWork; }}, unused);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw;
  }
  found.knows_inputs = found.has_samples && given.are_real();
  if (found.has_samples)
    for_each_node(*model.graph, [&](const Node& node) { bound_body_inputs(node, found.ranges); });
  return found;
}

}  // namespace nnferry::lossy
