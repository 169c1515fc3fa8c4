#include "simplify/freeing/batch/sample_loops.h"

#include <algorithm>

#include "base/text.h"
#include "ir/traversal.h"
#include "simplify/edit.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

[[noreturn]] void sees_all(const Value* value) {
  refuse_as_mixing(
      fmt::format("it goes through them one by one, and each iteration sees {}", quote(value->name())));
}

void require_shared_captures(const Batch& batch, const Node& node) {
  for (const Value* value : captures_of(node)) {
    if (!batch.is_shared(value)) sees_all(value);
  }
}

void require_fixed_states(const Batch& batch, const Node& node, const Body& body, size_t first_state) {
  for (size_t state = 0; state < body.carried_count; ++state) {
    if (!batch.is_shared(node.input(first_state + state))) sees_all(node.input(first_state + state));
    const Value* next = body.graph.output(body.first_carried_output + state);
    const Node* copy = producer_of(next, "Identity");
    if ((copy != nullptr ? copy->input(0) : next) != body.graph.input(body.first_carried_input + state))
      refuse_as_mixing(fmt::format("it carries {} from one of them to the next", quote(next->name())));
  }
}

// Slices whose sizes depend on the sample could not be stacked.
void require_fixed_shape(const Value* slice) {
  if (!slice->fact.shape || std::ranges::any_of(*slice->fact.shape, &Dim::has_unknown)) throw NotKnown{};
}

bool is_true(const Value* condition) {
  return condition == nullptr || condition->fact.elements() == Shape{1};
}

bool lies_inside(const Node& node, const Graph& body) {
  const Graph* graph = &node.graph();
  while (graph != nullptr && graph != &body) graph = graph->parent();
  return graph != nullptr;
}

// Whether the use is x[i], for the loop's counter and the batch axis.
bool picks_own_sample(const Batch& batch, const Node& gather, const Value* counter) {
  if (!gather.is("Gather") || gather.input(1) != counter) return false;
  const Value* data = gather.input(0);
  return batch.is_placed(data) && !batch.has_added_axis(data) && batch.role_of(data).offsets.empty() &&
         batch.span_of(data) == Dim::symbol(batch.name) && axis_of(gather) == batch.place_of(data).axis;
}

}  // namespace

bool is_loop_over_samples(const Batch& batch, const Node& loop) {
  return loop.input(0) != nullptr && loop.input(0)->fact.elements() == Shape{Dim::symbol(batch.name)};
}

Roles follow_loop_over_samples(const Batch& batch, const Node& loop) {
  constexpr size_t kFirstState = 2;
  const Graph& graph = NodeOperands(loop).graph("body");
  const Body body = {graph, std::max(loop.inputs().size(), kFirstState) - kFirstState, kFirstState, 1};
  require_fixed_states(batch, loop, body, kFirstState);
  if (!is_true(loop.input(1)) || !is_true(graph.output(0)))
    refuse_as_mixing("one of them can end the loop for the others");
  const Value* counter = graph.input(0);
  Values restricted = captures_of(loop);
  std::erase_if(restricted, [&](const Value* value) { return batch.is_shared(value); });
  restricted.push_back(graph.input(0));
  for (const Value* value : restricted) {
    const auto is_allowed = [&](const Use& use) {
      return !lies_inside(*use.node, graph) || picks_own_sample(batch, *use.node, counter);
    };
    const bool is_result = std::ranges::count(graph.outputs(), value, &Port::value) > 0;
    if (is_result || !std::ranges::all_of(value->uses(), is_allowed)) sees_all(value);
  }
  Roles roles(body.carried_count);
  for (size_t position = body.first_scan_output(); position < graph.outputs().size(); ++position) {
    require_fixed_shape(graph.output(position));
    roles.push_back({Role::kRows});
  }
  return roles;
}

Roles follow_scan_over_samples(const Batch& batch, const Node& scan, const Body& body) {
  require_fixed_states(batch, scan, body, 0);
  require_shared_captures(batch, scan);
  const NodeOperands op(scan);
  if (!all_equal(op.integers("scan_input_directions"), 0) ||
      !all_equal(op.integers("scan_output_directions"), 0))
    refuse_as_mixing("it reverses their order");
  Ints read_axes = op.integers("scan_input_axes"), written_axes = op.integers("scan_output_axes");
  read_axes.resize(op.input_count() - body.carried_count);
  written_axes.resize(body.scan_output_count());
  const Value* first = scan.input(body.carried_count);
  for (size_t i = 0; i < read_axes.size(); ++i) {
    const Value* input = scan.input(body.carried_count + i);
    if (!batch.has_rows(input) || !batch.role_of(input).offsets.empty() ||
        batch.place_of(input).axis != normalize_axis(read_axes[i], op.rank(body.carried_count + i)))
      sees_all(input);
    if (batch.place_of(input).outer != batch.place_of(first).outer)
      refuse_as_mixing("its inputs hold them in different orders");
  }
  Roles roles(body.carried_count);
  for (size_t i = 0; i < written_axes.size(); ++i) {
    const Value* slice = body.graph.output(body.carried_count + i);
    require_fixed_shape(slice);
    roles.push_back(
        {Role::kRows,
         {normalize_axis(written_axes[i], Builder::rank(slice) + 1), batch.place_of(first).outer}});
  }
  return roles;
}

Roles follow_batched_scan(const Batch& batch, Node& scan) {
  require_shared_captures(batch, scan);
  for (size_t position = 0; position < scan.inputs().size(); ++position) {
    const Value* input = scan.input(position);
    if (input == nullptr) continue;
    const Role& role = batch.role_of(input);
    if (batch.is_shared(input)) {
      repeat_for_each_sample(batch, scan, position, {});
    } else if (role.kind != Role::kRows || role.place.axis != 0 || role.place.outer != 1 ||
               !role.offsets.empty() || batch.has_added_axis(input)) {
      sees_all(input);
    }
  }
  return {{Role::kRows}};
}

Roles follow_map_over_samples(const Batch& batch, const Node& map) {
  require_shared_captures(batch, map);
  for (const Value* input : map.inputs()) {
    const bool is_parameter = batch.is_shared(input) && input->fact.kind == Kind::kTensor;
    if (!is_parameter && batch.role_of(input).kind != Role::kItems) sees_all(input);
  }
  return {{Role::kItems}};
}

}  // namespace nnferry::simplify
