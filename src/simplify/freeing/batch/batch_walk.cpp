// Tracks the batch axis from node to node.

#include <algorithm>

#include "analysis/inference.h"
#include "base/codes.h"
#include "base/options.h"
#include "base/text.h"
#include "ir/op_types.h"
#include "ir/traversal.h"
#include "ops/core/operands.h"
#include "ops/core/registry.h"
#include "ops/traits/query.h"
#include "simplify/freeing/batch/batch.h"

namespace nnferry::simplify {
namespace {

bool is_container(const Value* value) {
  return value != nullptr && value->fact.kind != Kind::kTensor && value->fact.kind != Kind::kUnknown;
}

Roles follow_known(Batch& batch, Node& node) {
  if (is_any_of(node, {"If", "Loop", "Scan", "SequenceMap"})) return follow_bodies(batch, node);
  if (node.is("Identity")) {
    infer_facts(batch.model, node);
    return {batch.role_of(node.input(0))};
  }
  const auto holds_samples = [&](const Value* input) {
    return batch.has_rows(input) || batch.role_of(input).kind == Role::kItems;
  };
  const bool reads_only_type = node.is("CastLike") && !holds_samples(node.input(0));
  if (has_class(node, OpClass::kReadsOnlyShape) || reads_only_type ||
      std::ranges::none_of(node.inputs(), holds_samples))
    return follow_count(batch, node);
  if (std::ranges::any_of(node.inputs(), is_container) || std::ranges::any_of(node.outputs(), is_container))
    return follow_sequence(batch, node);
  if (node.is("Add")) restore_sample_starts(batch, node);
  if (const std::optional<Role> role = follow_own_rows(batch, node)) return {*role};
  if (const std::optional<Role> role = follow_old_indices(batch, node)) return {*role};
  const bool regroups = is_any_of(node, {"Reshape", "Flatten"}) || restores_batch_axis(batch, node) ||
                        stands_for_reshape(batch, node);
  return regroups ? follow_reshape(batch, node) : follow_layer(batch, node);
}

// Assumes that the batch axis is where the output shapes show it, or else the first.
Roles assume_roles(const Batch& batch, Node& node) {
  infer_facts(batch.model, node);
  Roles roles;
  for (const Value* output : node.outputs()) {
    const Ints axes = output != nullptr ? batch.axes_of(output) : Ints{};
    roles.push_back({.kind = Role::kRows, .place = {axes.empty() ? 0 : axes.front()}, .is_assumed = true});
  }
  return roles;
}

Roles follow_unknown(Batch& batch, Node& node) {
  batch.gaps.push_back({.where = node.place(),
                        .what = "nnferry does not know this operator, and takes it to keep the samples of a "
                                "batch apart",
                        .code = Code::kUnknownOperator});
  edit_declared_shapes(node, [&](std::vector<DeclaredDim>& shape) {
    if (!shape.empty() && shape.front().size == batch.old_size) shape.front() = {.name = batch.name};
  });
  return assume_roles(batch, node);
}

// Where inference has lost the size of the batch axis, the role restores it, so that Shape nodes show it.
void restore_span(const Batch& batch, Value& output, const Role& role) {
  if (role.kind != Role::kRows || !output.fact.shape) return;
  Shape& shape = *output.fact.shape;
  const int64_t axis = role.place.axis;
  if (axis < std::ssize(shape) && mentions(shape[axis], batch.name)) return;
  if (axis >= std::ssize(shape) || shape[axis].is_constant())
    refuse_as_mixing(
        fmt::format("its output {} is {}, one for all of them", quote(output.name()), output.fact.text()));
  const auto old = batch.old_shapes.find(&output);
  const bool is_known = old != batch.old_shapes.end() && old->second.size() == shape.size();
  shape[axis] =
      floor_div(is_known ? old->second[axis] : Dim::unknown(), batch.old_size) * Dim::symbol(batch.name);
}

// Where the original had squeezed the batch axis away, all other axes must be unchanged.
void require_old_shape(const Batch& batch, const Value& output) {
  if (!batch.has_rows(&output)) return;
  if (!output.fact.shape || !batch.old_shapes.contains(&output))
    refuse_as_unproven(
        "the original had squeezed the batch axis away, and the rank of this result is not known");
  Shape shape = *output.fact.shape;
  if (batch.has_added_axis(&output)) shape.erase(shape.begin() + batch.place_of(&output).axis);
  const auto fits = [&](const Dim& now, const Dim& old) {
    return (now.has_unknown() && old.has_unknown()) ||
           batch.are_equal(batch.at_old_size(now), batch.at_old_size(old));
  };
  if (!std::ranges::equal(shape, batch.old_shapes.at(&output), fits))
    refuse_as_unproven("it counts on the batch axis being squeezed away");
}

void visit(Batch& batch, Node& node) {
  const Values operands = dependencies_of(node);
  if (std::ranges::all_of(operands, [&](const Value* value) { return batch.is_shared(value); })) {
    infer_facts(batch.model, node);
    if (node.is("SequenceEmpty")) batch.roles[node.output()] = {Role::kEmpty};
    if (node.is("Identity")) batch.roles[node.output()] = batch.role_of(node.input(0));
    return;
  }
  const bool is_assumed =
      std::ranges::any_of(operands, [&](const Value* value) { return batch.role_of(value).is_assumed; });
  const bool has_added_axis =
      std::ranges::any_of(operands, [&](const Value* value) { return batch.has_added_axis(value); });
  Roles roles;
  try {
    roles = find_operator(node.schema) != nullptr ? follow_known(batch, node) : follow_unknown(batch, node);
  } catch (const NotKnown&) {
    if (!is_assumed) refuse_as_unproven("its axes or sizes are known only at run time");
    const bool reads_rows =
        std::ranges::any_of(operands, [&](const Value* value) { return batch.has_rows(value); });
    roles = assume_roles(batch, node);
    if (!reads_rows) roles = {{.kind = Role::kCount}};
  }
  for (size_t position = 0; position < node.outputs().size(); ++position) {
    Value* output = node.output(position);
    if (output == nullptr || !output->is_used()) continue;
    Role& role = batch.roles[output] = roles[std::min(position, roles.size() - 1)];
    role.is_assumed = role.is_assumed || (is_assumed && role.kind != Role::kShared);
    restore_span(batch, *output, role);
    if (has_added_axis) require_old_shape(batch, *output);
  }
}

// Records constant If conditions and failing subgraphs from the old facts. A failing node has unknown outputs
// there.
void remember_branches(Batch& batch) {
  for_each_node(*batch.model.graph, [&](Node& node) {
    if (node.is("If") && node.input(0)->fact.constant)
      batch.old_conditions.emplace(&node, *node.input(0)->fact.constant);
    const bool is_suspect = node.graph().parent() != nullptr && node.output() != nullptr &&
                            node.output()->fact.kind == Kind::kUnknown;
    if (is_suspect && !infers(batch.model, node)) batch.failing_graphs.insert(&node.graph());
  });
}

void place_inputs(Batch& batch) {
  for (const Port& port : batch.model.graph->inputs()) {
    const Ints axes = batch.axes_of(port.value);
    if (axes.empty()) continue;
    require(axes.size() == 1, "{} gives the batch twice for {}", Option::kShape, quote(port.value->name()));
    batch.roles[port.value] = {Role::kRows, {axes.front()}};
    batch.source = port.value;
  }
}

void require_rows_as_outputs(const Batch& batch) {
  for (const Port& port : batch.model.graph->outputs()) {
    const Role& role = batch.role_of(port.value);
    if (role.kind != Role::kCount && role.offsets.empty()) continue;
    try {
      refuse_as_mixing(fmt::format("output {} depends on how many there are", quote(port.value->name())));
    } catch (const Error& error) {
      throw error.at(port.value->producer()->place());
    }
  }
}

}  // namespace

void follow_graph(Batch& batch, const Graph& graph) {
  if (batch.failing_graphs.contains(&graph))
    refuse_as_unproven(fmt::format("its subgraph {} cannot run at the old sizes", quote(graph.name)));
  for (Node* node : sorted_nodes(graph)) {
    try {
      batch.search.reach(*node);
      visit(batch, *node);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kUnsupported) throw error.at(node->place());
      const std::string what = "nnferry cannot follow the samples of a batch through it: ";
      throw Error(ErrorKind::kUnsupported,
                  std::vector<Problem>{{node->place(), what + error.problems().front().what, keep_the_batch(),
                                        Code::kMixesSamples}});
    }
  }
}

void follow_batch(FreedModel& freed, const std::function<OldShapes()>& start) {
  const FreedSize& size = *std::ranges::find_if(freed.sizes, &FreedSize::is_batch);
  const bool is_alone = std::ranges::all_of(freed.sizes, &FreedSize::is_batch);
  LoopStates loop_states;
  PlaceSearch search;
  std::optional<Error> refusal;  // of the walk that got furthest
  while (true) {
    const OldShapes old = start();
    search.start_walk();
    Batch batch{freed.model, old, loop_states, search, size.name, size.change.before, is_alone};
    remember_branches(batch);
    place_inputs(batch);
    try {
      follow_graph(batch, *freed.model.graph);
    } catch (const LoopStateFound&) {
      continue;
    } catch (const Error& error) {
      if (!refusal || search.is_furthest()) refusal = error;
      if (!search.backtrack()) throw Error(*refusal);
      loop_states.clear();
      continue;
    }
    require_rows_as_outputs(batch);
    for (const auto& [value, role] : batch.roles) {
      const bool is_plain = batch.is_placed(value) && !role.is_uniform && role.offsets.empty();
      if (is_plain && &value->graph() == freed.model.graph.get()) freed.places[value->name()] = role.place;
    }
    freed.gaps = std::move(batch.gaps);
    return;
  }
}

}  // namespace nnferry::simplify
