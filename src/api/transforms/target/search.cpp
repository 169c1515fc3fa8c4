#include "api/transforms/target/search.h"

#include <algorithm>
#include <utility>

#include "analysis/inference.h"
#include "ir/traversal.h"

namespace nnferry {

PlanSearch::PlanSearch(TargetSetting setting, std::vector<int> opsets, const Model& model,
                       std::optional<Model> simplified)
    : setting_(std::move(setting)),
      opsets_(std::move(opsets)),
      unsimplified_(setting_.prepare(model, /*simplifies=*/false)),
      simplified_(simplified ? std::move(*simplified) : setting_.prepare(model, /*simplifies=*/true)) {
  update_facts(simplified_);
}

std::optional<PlannedModel> PlanSearch::best() const {
  for (const TypeChange types : type_changes()) {
    if (std::optional<PlannedModel> found = best_with(types)) return found;
  }
  return std::nullopt;
}

std::optional<PlannedModel> PlanSearch::best_with(TypeChange types) const {
  std::optional<PlannedModel> best;
  const auto consider = [&](const TargetPlan& plan) {
    std::optional<LegalModel> legal = attempt(plan);
    if (legal && (!best || legal->nodes < best->legal.nodes)) best = {plan, std::move(*legal)};
  };
  // Another opset is tried only if the model grew, since there an operator may need no decomposition.
  for (const int opset : opsets_) {
    if (best && opset > kNewestCommonOpset) break;
    consider({opset, types});
    if (best && best->legal.nodes <= count_all_nodes(simplified_)) return best;
  }
  if (!best || best->legal.nodes > count_all_nodes(unsimplified_)) consider({opsets_.front(), types, false});
  return best;
}

std::optional<LegalModel> PlanSearch::attempt(const TargetPlan& plan) const {
  return setting_.attempt(plan, plan.simplifies ? simplified_ : unsimplified_);
}

std::vector<TargetPlan> PlanSearch::all_plans() const {
  std::vector<TargetPlan> plans;
  for (const int opset : opsets_) {
    for (const TypeChange types : type_changes())
      plans.insert(plans.end(), {{opset, types, true}, {opset, types, false}});
  }
  return plans;
}

std::vector<TypeChange> PlanSearch::type_changes() const {
  const Graph& graph = *simplified_.graph;
  Values ports = graph.required_inputs();
  for (const Port& output : graph.outputs()) ports.push_back(output.value);
  const auto is_int64 = [](const Value* value) {
    return value != nullptr && value->fact.dtype == DType::kInt64;
  };
  const auto is_float32 = [](const Value* value) { return value->fact.dtype == DType::kFloat; };
  bool has_int64 = std::ranges::any_of(ports, is_int64);
  for_each_node(graph, [&](const Node& node) { has_int64 |= std::ranges::any_of(node.outputs(), is_int64); });

  std::vector<TypeChange> changes = {TypeChange::kRequired};
  if (has_int64 && !setting_.options.edits.int32) changes.push_back(TypeChange::kInt32);
  const auto is_index = [](const Value* value) { return only_indexes_tables(*value); };
  const auto indices = std::ranges::count_if(ports, is_index);
  if (indices > 0 && indices + std::ranges::count_if(ports, is_float32) < std::ssize(ports))
    changes.push_back(TypeChange::kFloatPortsButIndices);
  if (!std::ranges::all_of(ports, is_float32)) changes.push_back(TypeChange::kFloatPorts);
  return changes;
}

}  // namespace nnferry
