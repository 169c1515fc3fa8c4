#include "verify/runtimes/piece_runner.h"

#include <algorithm>
#include <unordered_set>

#include "ir/clone.h"
#include "ir/traversal.h"
#include "rewrite/cut.h"
#include "verify/runs/graph_run.h"
#include "verify/runs/independent_run.h"

namespace nnferry {
namespace {

struct PieceEnds {
  Values inputs;
  Values outputs;
};

// Only values that no node of the piece reads become outputs, since an output in the middle would keep the
// runtime from fusing nodes. Nor do sizes, which some runtimes compute with but cannot return.
PieceEnds ends_of(const NodeList& piece, const Bindings& varying) {
  const std::unordered_set<const Node*> members(piece.begin(), piece.end());
  std::unordered_set<const Value*> read;
  PieceEnds boundary;
  for (const Node* node : piece) {
    for (Value* value : dependencies_of(*node)) {
      if (read.insert(value).second && varying.contains(value) && !members.contains(value->producer()))
        boundary.inputs.push_back(value);
    }
  }
  for (const Node* node : piece) {
    for (Value* value : node->outputs()) {
      if (value == nullptr) continue;
      const bool is_open_end = value->is_used() && !read.contains(value) && !value->fact.symbolic;
      if (value->is_output() || is_open_end) boundary.outputs.push_back(value);
    }
  }
  return boundary;
}

// Inner values are judged less strictly than outputs. A quantized value may be off by a step, and a mask's
// huge negative number may become infinite in float16; later nodes show whether that matters.
Tensor as_inner_value(const Tensor& tensor, DType precision) {
  constexpr float kLargestFloat16 = 65504;
  if (tensor.dtype() == DType::kUint8 || tensor.dtype() == DType::kInt8) return tensor.cast(DType::kFloat);
  if (precision != DType::kFloat16 || !is_float(tensor.dtype())) return tensor;
  std::vector<float> clamped = tensor.as<float>().copy();
  for (float& value : clamped) value = std::clamp(value, -kLargestFloat16, kLargestFloat16);
  return Tensor::of(tensor.shape(), std::move(clamped));
}

}  // namespace

PieceRunner::PieceRunner(RealRuntime& runtime, const Model& model, const Feeds& sample,
                         std::optional<double> tolerance)
    : runtime_(runtime), model_(model), tolerance_(tolerance) {
  const Graph& graph = *model.graph;
  Values varying = graph.required_inputs();
  for (const Value* input : varying) values_[input] = {};
  const auto varies = [&](const Value* value) { return values_.contains(value); };
  for (const Node* node : sorted_nodes(graph)) {
    if (std::ranges::none_of(dependencies_of(*node), varies)) continue;
    nodes_.push_back(node);
    for (Value* output : node->outputs()) {
      if (output != nullptr) values_[varying.emplace_back(output)] = {};
    }
  }
  Runner runner(model);
  const std::vector<Datum> found = IndependentRun(runner, graph).values(bind_inputs(graph, sample), varying);
  for (size_t position = 0; position < varying.size(); ++position)
    values_[varying[position]] = found[position];
}

Datum PieceRunner::value_of(const Value* value) const {
  const Datum& datum = values_.at(value);
  return datum.kind() == Kind::kTensor ? datum : Datum();
}

// Free sizes stay free, since they may be what the runtime fails on.
Port PieceRunner::port_for(const Value& value, Value* copy) const {
  const Datum datum = value_of(&value);
  const bool has_fact = value.fact.shape || datum.omitted();
  return {copy, {has_fact ? value.fact.type() : Fact::of(datum).type()}};
}

std::optional<RuntimeFailure> PieceRunner::failure_of(const NodeList& piece) {
  const PieceEnds boundary = ends_of(piece, values_);
  const auto is_unknown = [&](const Value* value) { return value_of(value).omitted(); };
  if (boundary.outputs.empty() || std::ranges::any_of(boundary.inputs, is_unknown)) return std::nullopt;

  Model cut = clone(model_);
  const auto copies = values_by_name(*cut.graph);
  std::vector<Port> starts;
  std::vector<Port> ends;
  Feeds feeds;
  std::vector<Datum> expected;
  for (const Value* input : boundary.inputs) {
    starts.push_back(port_for(*input, copies.at(input->name())));
    feeds.push_back({input->name(), value_of(input)});
  }
  for (const Value* output : boundary.outputs) {
    ends.push_back(port_for(*output, copies.at(output->name())));
    const Datum datum = value_of(output);
    expected.push_back(datum.omitted() ? datum : as_inner_value(datum.tensor(), runtime_.precision()));
  }
  set_outputs(*cut.graph, ends);
  start_at(*cut.graph, starts);
  erase_unneeded(cut);
  for (const Port& end : ends) end.value->declared.reset();
  cut.graph->stray_declarations.clear();

  ++run_count_;
  RuntimeRun run = run_in_time(runtime_, cut, {&feeds, 1});
  for (std::vector<Tensor>& outputs : run.outputs) {
    for (Tensor& output : outputs) output = as_inner_value(output, runtime_.precision());
  }
  const std::vector<RuntimeFailure> failures =
      failures_of(run, *cut.graph, {&expected, 1}, tolerance_.value_or(tolerance_in(runtime_, cut)));
  if (failures.empty()) return std::nullopt;
  return failures.front();
}

}  // namespace nnferry
