#include "simplify/freeing/batch/loop_states.h"

#include "base/text.h"

namespace nnferry::simplify {
namespace {

// The original's fact for a carried value over all iterations, with a dynamic batch axis.
Fact with_free_batch(const Batch& batch, const Fact& old, int64_t axis) {
  if (old.kind == Kind::kSequence && old.item)
    return sequence_of(with_free_batch(batch, *old.item, axis), std::nullopt);
  if (old.kind != Kind::kTensor || old.rank().value_or(0) <= axis) return type_only(old);
  Fact fact = old.without_contents();
  Dim& span = (*fact.shape)[axis];
  span = floor_div(span, batch.old_size) * Dim::symbol(batch.name);
  return fact;
}

void start_state(Batch& batch, Node& node, size_t position, Value* inner, const LoopState* known) {
  const Value* start = node.input(position);
  Role role = batch.role_of(start);
  if (role.kind == Role::kCount || !role.offsets.empty() || batch.has_added_axis(start))
    refuse_as_unproven(fmt::format("it cannot follow them through its state {}", quote(start->name())));
  if (known != nullptr && role.kind == Role::kShared) {
    const BatchPlace& place = known->role.place;
    if (start->fact.rank().value_or(0) <= place.axis || start->fact.rank() != inner->fact.rank() ||
        Builder::dim(start, place.axis) != known->old_span)
      refuse_as_unproven(fmt::format("its state {} has no axis for them at the start", quote(start->name())));
    repeat_for_each_sample(batch, node, position, place);
  }
  if (known != nullptr) role = known->role;
  role.is_uniform = false;
  if (role.kind == Role::kRows) inner->fact = with_free_batch(batch, inner->fact, role.place.axis);
  batch.roles[inner] = role;
}

bool has_same_role(const Batch& batch, const Value* before, const Value* after) {
  const Role& a = batch.role_of(before);
  const Role& b = batch.role_of(after);
  if (b.kind == Role::kEmpty) return true;
  return a.kind == b.kind && a.place.axis == b.place.axis && (b.is_uniform || a.place.outer == b.place.outer);
}

}  // namespace

void enter_body(Batch& batch, Value* input, Fact fact, const Role& role) {
  if (fact.rank().value_or(0) > role.place.axis) {
    Dim& span = (*fact.shape)[role.place.axis];
    if (!mentions(span, batch.name)) span = Dim::unknown() * Dim::symbol(batch.name);
  }
  input->fact = std::move(fact);
  batch.roles[input] = role;
}

Roles follow_with_states(Batch& batch, Node& node, const Body& body, size_t first_state) {
  const int loop = batch.loops_seen++;
  for (size_t state = 0; state < body.carried_count; ++state) {
    const auto known = batch.loop_states.find({loop, state});
    start_state(batch, node, first_state + state, body.graph.input(body.first_carried_input + state),
                known != batch.loop_states.end() ? &known->second : nullptr);
  }
  follow_graph(batch, body.graph);

  Roles roles;
  const size_t states_known = batch.loop_states.size();
  for (size_t state = 0; state < body.carried_count; ++state) {
    const Value* before = body.graph.input(body.first_carried_input + state);
    const Value* after = body.graph.output(body.first_carried_output + state);
    Role role = batch.role_of(after);
    roles.push_back(batch.role_of(before));
    roles.back().is_assumed = role.is_assumed;
    const bool is_plain = role.kind != Role::kCount && role.offsets.empty() && !batch.has_added_axis(after);
    if (is_plain && has_same_role(batch, before, after)) continue;
    const Dim old_span = batch.is_placed(after) ? batch.old_span_of(after) : Dim(batch.old_size);
    if (!is_plain || !batch.is_shared(before) ||
        !batch.loop_states.try_emplace({loop, state}, LoopState{role, old_span}).second)
      refuse_as_mixing(
          fmt::format("its state {} does not hold them as it did at the start", quote(after->name())));
  }
  if (batch.loop_states.size() > states_known) throw LoopStateFound{};
  return roles;
}

}  // namespace nnferry::simplify
