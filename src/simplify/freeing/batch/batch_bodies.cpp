// Follows the samples into If, Loop, Scan and SequenceMap.

#include <algorithm>

#include "analysis/inference.h"
#include "base/text.h"
#include "ops/control/iteration.h"
#include "simplify/edit.h"
#include "simplify/freeing/batch/loop_states.h"
#include "simplify/freeing/batch/sample_loops.h"

namespace nnferry::simplify {
namespace {

void require_shared(const Batch& batch, const Value* value, std::string_view purpose) {
  if (!batch.is_shared(value))
    refuse_as_mixing(fmt::format("{} decides {} for all of them", quote(value->name()), purpose));
}

// The role of a body's output, as seen from outside the body.
Role outer_role(const Batch& batch, const Value* result) {
  Role role = batch.role_of(result);
  role.counted.clear();
  return role;
}

Role either_role(const Batch& batch, const Value* a, const Value* b) {
  Role role = outer_role(batch, a);
  const Role& other = batch.role_of(b);
  if (role.kind == Role::kEmpty) return outer_role(batch, b);
  if (other.kind == Role::kEmpty) return role;
  const auto is_size = [](const Role& one) { return one.kind == Role::kShared || one.kind == Role::kCount; };
  if (is_size(role) && is_size(other)) return {role.kind == Role::kCount ? role.kind : other.kind};
  if (role.kind != other.kind || role.place.axis != other.place.axis ||
      role.place.outer != other.place.outer || role.offsets != other.offsets ||
      batch.has_added_axis(a) != batch.has_added_axis(b))
    refuse_as_mixing(
        fmt::format("its branches do not hold them alike in {} and {}", quote(a->name()), quote(b->name())));
  role.is_uniform = role.is_uniform && other.is_uniform;
  role.is_assumed = role.is_assumed || other.is_assumed;
  return role;
}

// If one branch gives a shared value and the other gives rows, the shared value is repeated for each sample.
void repeat_result(Batch& batch, Graph& branch, size_t position, const Value* other) {
  Value* result = branch.output(position);
  if (!batch.is_shared(result) || !result->fact.shape || !batch.is_placed(other) ||
      result->fact.rank() != other->fact.rank())
    return;
  const BatchPlace place = batch.place_of(other);
  if (Builder::dim(result, place.axis) != batch.old_span_of(other)) return;
  Builder builder = builder_at_end(batch.model, branch, result->name());
  Value* rows = for_each_sample(batch, builder, result, place);
  batch.roles[rows] = {Role::kRows, place};
  branch.set_output(position, rows);
}

Roles follow_if(Batch& batch, Node& node) {
  // A condition on the batch size, as in PyTorch's squeeze, keeps the outcome that it had in the original.
  const auto old_condition = batch.old_conditions.find(&node);
  if (batch.is_alone && batch.role_of(node.input(0)).kind == Role::kCount &&
      old_condition != batch.old_conditions.end())
    node.set_input(0, builder_before(batch.model, node).constant(old_condition->second));
  require_shared(batch, node.input(0), "the branch");

  std::vector<Graph*> branches = node.subgraphs();
  if (batch.is_alone)
    std::erase_if(branches, [&](const Graph* branch) {
      return is_never_entered(*branch) || batch.failing_graphs.contains(branch);
    });
  if (branches.empty()) throw NotKnown{};
  for (const Graph* branch : branches) follow_graph(batch, *branch);
  Graph& one = *branches.front();
  Graph& other = *branches.back();
  Roles roles;
  for (size_t position = 0; position < node.outputs().size(); ++position) {
    repeat_result(batch, one, position, other.output(position));
    repeat_result(batch, other, position, one.output(position));
    roles.push_back(either_role(batch, one.output(position), other.output(position)));
    if (batch.has_added_axis(one.output(position)) && !batch.old_shapes.contains(node.output(position)))
      throw NotKnown{};
  }
  return roles;
}

// The role of a scan output, which stacks a body's results along a new axis.
Role stacked_role(const Batch& batch, const Value* slice, int64_t axis) {
  Role role = outer_role(batch, slice);
  if (role.kind != Role::kRows) return role;
  if (axis != 0 && (!slice->fact.shape || batch.has_added_axis(slice))) throw NotKnown{};
  if (role.offsets.size() > 1) throw NotKnown{};
  if (axis == 0 || normalize_axis(axis, Builder::rank(slice) + 1) <= role.place.axis) ++role.place.axis;
  return role;
}

Roles follow_loop(Batch& batch, Node& node) {
  constexpr size_t kFirstState = 2;
  if (is_loop_over_samples(batch, node)) return follow_loop_over_samples(batch, node);
  require_shared(batch, node.input(0), "the number of iterations");
  require_shared(batch, node.input(1), "whether the loop runs");
  const Graph& graph = NodeOperands(node).graph("body");
  const Body body = {graph, std::max(node.inputs().size(), kFirstState) - kFirstState, kFirstState, 1};
  Roles roles = follow_with_states(batch, node, body, kFirstState);
  require_shared(batch, graph.output(0), "when the loop ends");
  for (size_t position = body.first_scan_output(); position < graph.outputs().size(); ++position)
    roles.push_back(stacked_role(batch, graph.output(position), 0));
  return roles;
}

int64_t listed_axis(const Ints& axes, size_t position) { return position < axes.size() ? axes[position] : 0; }

Roles follow_scan(Batch& batch, Node& node) {
  if (node.schema->version < 9) return follow_batched_scan(batch, node);
  const NodeOperands op(node);
  const Body body = {op.graph("body"), op.input_count() - op.integer("num_scan_inputs")};
  const Ints read_axes = op.integers("scan_input_axes"), written_axes = op.integers("scan_output_axes");
  for (size_t position = body.carried_count; position < op.input_count(); ++position) {
    const Value* input = node.input(position);
    if (batch.is_shared(input)) continue;
    if (!batch.has_rows(input) || batch.has_added_axis(input)) throw NotKnown{};
    Role role = batch.role_of(input);
    const int64_t axis =
        normalize_axis(listed_axis(read_axes, position - body.carried_count), op.rank(position));
    if (axis == role.place.axis) return follow_scan_over_samples(batch, node, body);
    if (role.offsets.size() > 1) throw NotKnown{};
    role.place.axis -= axis < role.place.axis ? 1 : 0;
    body.graph.input(position)->fact = unstacked(input->fact, axis);
    batch.roles[body.graph.input(position)] = role;
  }
  Roles roles = follow_with_states(batch, node, body, 0);
  for (size_t i = 0; i < body.scan_output_count(); ++i)
    roles.push_back(
        stacked_role(batch, body.graph.output(body.carried_count + i), listed_axis(written_axes, i)));
  return roles;
}

Roles follow_sequence_map(Batch& batch, Node& node) {
  if (batch.role_of(node.input(0)).kind == Role::kItems) return follow_map_over_samples(batch, node);
  const Graph& body = NodeOperands(node).graph("body");
  for (size_t position = 0; position < node.inputs().size(); ++position) {
    const Value* input = node.input(position);
    if (batch.is_shared(input)) continue;
    if (!batch.has_rows(input)) throw NotKnown{};
    enter_body(batch, body.input(position),
               input->fact.kind == Kind::kSequence ? any_item(input->fact) : input->fact,
               batch.role_of(input));
  }
  follow_graph(batch, body);
  Roles roles;
  for (const Port& port : body.outputs()) {
    if (batch.has_added_axis(port.value) || !batch.role_of(port.value).offsets.empty()) throw NotKnown{};
    roles.push_back(outer_role(batch, port.value));
  }
  return roles;
}

}  // namespace

Roles follow_bodies(Batch& batch, Node& node) {
  Roles roles;
  if (node.is("If")) roles = follow_if(batch, node);
  if (node.is("Loop")) roles = follow_loop(batch, node);
  if (node.is("Scan")) roles = follow_scan(batch, node);
  if (node.is("SequenceMap")) roles = follow_sequence_map(batch, node);
  infer_facts(batch.model, node);
  return roles;
}

}  // namespace nnferry::simplify
