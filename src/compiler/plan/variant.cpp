#include "compiler/plan/variant.h"

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/inference.h"
#include "base/codes.h"
#include "compiler/plan/graph_flattener.h"
#include "engine/prepare/prepare.h"
#include "ir/clone.h"
#include "ir/op_types.h"
#include "ir/traversal.h"
#include "opset/move_nodes.h"
#include "opset/rules.h"
#include "rewrite/dead_code.h"
#include "runtime/arena.h"
#include "runtime/steps/control/counted.h"

namespace nnferry::compiler {
namespace {

// A decomposition may hold nodes that need one too, and an obstacle may hide the nodes after it.
constexpr int kMostDecompositionRounds = 24;

// The step that computes an output writes it straight into the caller's memory, where it can.
void deliver(std::vector<Located>& outputs, size_t index, PlanWriter& writer) {
  const Located output = outputs[index];
  const runtime::Slot target = {runtime::Slot::Space::kOutput, static_cast<int64_t>(index)};
  const bool is_whole_buffer = output.slot.space == runtime::Slot::Space::kArena && output.slot.offset == 0 &&
                               writer.plan.buffers[output.slot.index].size == output.bytes();
  if (!is_whole_buffer) return writer.copy(output, target);
  const auto redirect = [&](runtime::Slot& slot) {
    if (slot.space == output.slot.space && slot.index == output.slot.index)
      slot = target.advanced<char>(slot.offset);
  };
  for (runtime::Step& step : writer.plan.steps) step.for_each_slot(redirect);
  for (Located& other : outputs) {
    redirect(other.slot);
    if (other.count) redirect(other.count->slot);
  }
}

std::vector<runtime::PortLayout> deliver_outputs(std::vector<Located> outputs, PlanWriter& writer) {
  std::vector<runtime::PortLayout> ports;
  for (size_t index = 0; index < outputs.size(); ++index) {
    ports.push_back({outputs[index].like.shape(), outputs[index].bytes()});
    if (!outputs[index].count) deliver(outputs, index, writer);
  }
  // These steps come last and share a buffer for their counts, so that all of it outlives the run.
  const runtime::Slot counts = writer.buffer(DType::kInt64, {std::ssize(outputs)}).slot;
  for (int64_t index = 0; index < std::ssize(outputs); ++index) {
    const Located& output = outputs[index];
    if (!output.count) continue;
    runtime::PortLayout& port = ports[index];
    const int64_t axis = port.counted_axis = output.count->axis;
    port.count = counts.advanced<int64_t>(index);
    const int64_t row_bytes =
        element_count(port.shape, axis + 1, output.like.rank()) * byte_width(output.like.dtype());
    writer.add({runtime::DropPadding{element_count(port.shape, 0, axis), port.shape[axis], row_bytes},
                {output.slot, output.count->slot},
                {{runtime::Slot::Space::kOutput, index}, port.count}});
  }
  return ports;
}

// Adds to `obstacles`, and the result is then of no use.
PlannedVariant try_planning(const Model& model, EnginePrecision precision, ConstantStore& constants,
                            std::vector<Obstacle>& obstacles) {
  const Interpreter interpreter(model);
  PlanWriter writer(constants);
  PlannedVariant planned;
  std::vector<Located> inputs;
  for (const Value* input : model.graph->required_inputs()) {
    inputs.push_back({{runtime::Slot::Space::kInput, std::ssize(inputs)},
                      Tensor::zeros(input->fact.dtype, input->fact.sizes().value())});
    planned.variant.inputs.push_back({inputs.back().like.shape(), inputs.back().bytes()});
  }
  try {
    const engine::Constants outer(std::make_shared<engine::WeightStore>(precision));
    const std::vector<Located> outputs =
        GraphFlattener(*model.graph, interpreter, outer, writer).flatten(inputs);
    for (const Located& output : outputs) planned.output_types.push_back(output.like.dtype());
    planned.variant.outputs = deliver_outputs(outputs, writer);
  } catch (const Obstacle& obstacle) {
    writer.obstacles.push_back(obstacle);
  }
  obstacles = std::move(writer.obstacles);
  planned.variant.plan = std::move(writer.plan);
  planned.failing_branches = std::move(writer.failing_branches);
  runtime::lay_out_arena(planned.variant.plan);
  return planned;
}

// Unrolling ignores the body's condition if a Loop has no input for it, which a run does not.
bool may_decompose(const Node& node) {
  if (node.schema == nullptr || opset::find_decomposition(*node.schema) == nullptr) return false;
  if (node.is("Less") || node.is("Greater")) return false;  // each would only become the other
  return !node.is("Loop") || node.input(1) != nullptr ||
         single_integer(node.attribute("body")->graphs.front()->output(0)) == 1;
}

// Decomposes the node, or else unrolls a loop around it, in which more is then constant.
void try_decomposing(const Model& model, const Node& obstacle, std::set<const Node*>& changed) {
  for (const Node* node = &obstacle; node != nullptr; node = node->graph().owner()) {
    if (changed.contains(node)) return;
  }
  for (const Node* node = &obstacle; node != nullptr; node = node->graph().owner()) {
    if (!may_decompose(*node)) continue;
    try {
      opset::decompose_node(
          model,
          const_cast<Node&>(*node));  // NOLINT(cppcoreguidelines-pro-type-const-cast): the model is ours
      changed.insert(node);
      return;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the refusal gives the obstacle's own reason
    }
  }
}

bool has_sequence_result(const Node& node) {
  return std::ranges::any_of(node.outputs(), [](const Value* output) {
    return output != nullptr && output->fact.kind == Kind::kSequence;
  });
}

// A sequence goes away with its readers. Those are decomposed once the loops that build it are unrolled.
void try_decomposing_readers(const Model& model, const Graph& graph, std::set<const Node*>& changed) {
  std::vector<const Node*> readers;
  for (const Node& node : graph.nodes()) {
    if (is_any_of(node, {"ConcatFromSequence", "SequenceAt", "SequenceLength"})) readers.push_back(&node);
  }
  for (const Node* reader : readers) try_decomposing(model, *reader, changed);
}

// The parts of a decomposition are named after their node, which is the one that the user knows.
Problem refusal_of(const Obstacle& obstacle, const std::vector<Problem>& earlier) {
  const Place place = obstacle.node->place();
  for (const Problem& whole : earlier) {
    if (!whole.where.node.empty() && place.node.starts_with(whole.where.node + "/")) return whole;
  }
  return {place, "it cannot be compiled: " + obstacle.reason, obstacle.remedy, Code::kUnsupported};
}

std::vector<Problem> without_repeats(std::vector<Problem> refusals) {
  std::set<std::string> seen;
  std::erase_if(refusals, [&](const Problem& refusal) { return !seen.insert(refusal.text()).second; });
  return refusals;
}

}  // namespace

PlannedVariant plan_variant(const Model& model, EnginePrecision precision, ConstantStore& constants) {
  engine::Notes notes;
  std::optional<Model> prepared = engine::prepare(model, notes);
  if (!prepared) prepared = clone(model);
  std::vector<Problem> earlier;
  for (int round = 1;; ++round) {
    sort_nodes(*prepared->graph);
    update_facts(*prepared);
    std::vector<Obstacle> obstacles;
    PlannedVariant planned = try_planning(*prepared, precision, constants, obstacles);
    if (obstacles.empty()) return planned;

    std::vector<Problem> refusals;
    for (const Obstacle& obstacle : obstacles) refusals.push_back(refusal_of(obstacle, earlier));
    std::set<const Node*> changed;
    for (const Obstacle& obstacle : obstacles) {
      if (round < kMostDecompositionRounds) try_decomposing(*prepared, *obstacle.node, changed);
    }
    const Node& last = *obstacles.back().node;
    if (changed.empty() && round < kMostDecompositionRounds && has_sequence_result(last))
      try_decomposing_readers(*prepared, last.graph(), changed);
    if (changed.empty()) throw Error(ErrorKind::kUnsupported, without_repeats(std::move(refusals)));
    earlier = std::move(refusals);
    erase_dead_code(*prepared->graph);
  }
}

}  // namespace nnferry::compiler
