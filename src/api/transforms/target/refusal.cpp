#include "api/transforms/target/refusal.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <unordered_set>

#include "analysis/inference.h"
#include "api/io/choose_outputs.h"
#include "api/transforms/shape_advice.h"
#include "base/text.h"
#include "ir/clone.h"
#include "ir/traversal.h"
#include "rewrite/cut.h"
#include "rewrite/narrow_inputs.h"
#include "target/model_check.h"
#include "verify/runs/graph_run.h"

namespace nnferry {
namespace {

constexpr size_t kMostAdvisedOutputs = 12;
constexpr int kMostCuts = 4;
constexpr int64_t kGenerousGrowth = int64_t{1} << 28;

// The plan that came closest, and what stood in its way.
struct Blocked {
  TargetPlan plan;
  std::vector<Problem> problems;
};

std::vector<Problem> blockers_of(const TargetSetting& setting, const TargetPlan& plan,
                                 const Model& prepared) {
  try {
    setting.carry_out(plan, prepared);
    return {};
  } catch (const Error& error) {
    return error.problems();
  }
}

Blocked closest_plan(const PlanSearch& search) {
  std::optional<Blocked> closest;
  for (const TypeChange types : search.type_changes()) {
    const TargetPlan plan = {search.opsets().front(), types};
    Blocked blocked = {plan, blockers_of(search.setting(), plan, search.simplified())};
    const bool names_nodes = !blocked.problems.empty() && !blocked.problems.front().where.op.empty();
    if (!closest || (names_nodes && blocked.problems.size() < closest->problems.size()))
      closest = std::move(blocked);
  }
  return *closest;
}

bool holds_any_of(const Node& node, const std::set<std::string>& places) {
  bool found = places.contains(node.place().text);
  for (const Graph* subgraph : node.subgraphs())
    for_each_node(*subgraph, [&](const Node& inner) { found |= places.contains(inner.place().text); });
  return found;
}

// The last values before the blocked nodes: what those and the nodes after them read, and the outputs that do
// not depend on them. Constants and sizes are left out, since the user's own code can compute those.
std::vector<std::string> values_before(const Graph& graph, const std::vector<Problem>& blockers) {
  std::set<std::string> places;
  for (const Problem& blocker : blockers) places.insert(blocker.where.text);
  std::unordered_set<const Value*> lost;
  std::vector<std::string> names;
  const auto add = [&](const Value* value) {
    const bool is_computed = value->producer() != nullptr && !value->fact.constant && !value->fact.symbolic;
    if (is_computed && !lost.contains(value) && std::ranges::count(names, value->name()) == 0)
      names.push_back(value->name());
  };
  for (const Node& node : graph.nodes()) {
    const Values read = dependencies_of(node);
    const bool follows = std::ranges::any_of(read, [&](const Value* value) { return lost.contains(value); });
    if (!follows && !holds_any_of(node, places)) continue;
    std::ranges::for_each(read, add);
    lost.insert(node.outputs().begin(), node.outputs().end());
  }
  for (const Port& output : graph.outputs()) add(output.value);
  return lost.empty() ? std::vector<std::string>() : names;
}

// A cut is tried before it is advised. It may uncover further blockers, and is then moved before those.
std::vector<std::string> advise_outputs(const PlanSearch& search, const Blocked& blocked) {
  const TargetSetting& setting = search.setting();
  const auto known = values_by_name(*search.unsimplified().graph);
  std::vector<std::string> names = values_before(*search.simplified().graph, blocked.problems);
  for (int cuts = 0; cuts < kMostCuts; ++cuts) {
    std::erase_if(
        names, [&](const std::string& name) { return !known.contains(name) || name.find(',') != name.npos; });
    if (names.empty() || names.size() > kMostAdvisedOutputs) return {};
    Model head = clone(search.unsimplified());
    choose_outputs(head, names);
    head = setting.prepare(head, /*simplifies=*/true);
    const std::vector<Problem> blockers = blockers_of(setting, blocked.plan, head);
    if (blockers.empty()) return names;
    names = values_before(*head.graph, blockers);
  }
  return {};
}

bool holds_numbers(const Value* value) {
  return value == nullptr || (value->fact.kind == Kind::kTensor && value->fact.dtype != DType::kString);
}

// For a model that begins with strings or maps: the first numbers that it makes of them, and what else the
// rest of it reads.
std::vector<std::string> advise_starts(const PlanSearch& search) {
  Model tail = clone(search.unsimplified());
  update_facts(tail);
  Graph& graph = *tail.graph;
  if (std::ranges::all_of(graph.required_inputs(), holds_numbers)) return {};
  Values starts;
  for (const Node& node : graph.nodes()) {
    if (std::ranges::all_of(node.inputs(), holds_numbers)) continue;
    std::ranges::copy_if(node.outputs(), std::back_inserter(starts),
                         [](const Value* value) { return value != nullptr && holds_numbers(value); });
  }
  if (starts.empty()) return {};
  const Values others = Origins(graph, starts).missing_for(output_values(graph));
  starts.insert(starts.end(), others.begin(), others.end());
  std::vector<std::string> names;
  for (const Value* start : starts) names.push_back(start->name());
  if (names.size() > kMostAdvisedOutputs) return {};
  erase_unneeded(tail, start_at(graph, ports_for(starts)));
  return PlanSearch(search.setting(), search.opsets(), tail).best() ? names : std::vector<std::string>();
}

// A constant that would make the file much larger is left as the nodes that compute it.
bool works_with_larger_constants(const PlanSearch& search, const TargetPlan& plan) {
  const auto reads_only_weights = [](const Node& node) {
    return !node.inputs().empty() && std::ranges::all_of(dependencies_of(node), &Value::has_initializer);
  };
  bool has_unfolded = false;
  for_each_node(search.simplified(), [&](const Node& node) { has_unfolded |= reads_only_weights(node); });
  if (!has_unfolded) return false;
  const TargetSetting& setting = search.setting();
  RewriteOptions options = setting.options;
  options.max_growth = kGenerousGrowth;
  const TargetSetting generous = {options, setting.profile, setting.checking, setting.excluded};
  return generous.attempt(plan, generous.prepare(search.simplified(), /*simplifies=*/true)).has_value();
}

// Devices mostly run one sample at a time, so a free first axis gets 1 if that works.
std::vector<Setting> advise_small_shapes(const Model& model, const std::function<bool(const Model&)>& works) {
  const std::vector<Setting> found = advise_shapes(model, works);
  std::vector<Setting> single = found;
  std::vector<InputChoice> choices;
  const auto values = values_by_name(*model.graph);
  for (Setting& setting : single) {
    const size_t first = setting.value.rfind('=') + 1;
    const size_t length = std::min(setting.value.find(',', first), setting.value.size()) - first;
    const Shape& shape = *values.at(setting.value.substr(0, first - 1))->fact.shape;
    if (!shape.front().is_constant() && parse_integer(setting.value.substr(first, length)))
      setting.value.replace(first, length, "1");
    choices.push_back(parse_shape_choice(setting.value));
  }
  try {
    Model narrowed = clone(model);
    narrow_inputs(narrowed, choices);
    return !found.empty() && works(narrowed) ? single : found;
  } catch (const Error&) {
    return found;
  }
}

}  // namespace

void require_sizes_for(const target::Profile& profile, const Model& model) {
  const Values free = target::inputs_with_free_sizes(*model.graph);
  if (profile.free_sizes || free.empty()) return;
  const std::vector<Setting> shapes = advise_small_shapes(model, [](const Model& narrowed) {
    Model copy = clone(narrowed);
    return infer_facts(copy).empty() && target::inputs_with_free_sizes(*copy.graph).empty();
  });
  std::vector<std::string> inputs;
  for (const Value* input : free)
    inputs.push_back(fmt::format("{} is {}", quote(input->name()), input->fact.text()));
  throw Error(
      ErrorKind::kUnsupported,
      fmt::format("{} takes only fixed sizes, but {}", printable(profile.name), join(inputs)),
      shapes.empty() ? advise("fix them with {}", Option::kShape) : advise("give yours, such as {}", shapes),
      Code::kNotLegal);
}

Error refusal_of(const PlanSearch& search, bool can_name_values) {
  const TargetSetting& setting = search.setting();
  Blocked blocked = closest_plan(search);
  std::vector<std::string> remedies;
  std::vector<Setting> settings;  // of the first remedy, since they are alternatives
  const auto offer = [&](std::string_view format, const std::vector<Setting>& offered) {
    remedies.push_back(advise(format, offered).text);
    if (settings.empty()) settings = offered;
  };

  const auto works = [&](const Model& narrowed) {
    return setting.attempt(blocked.plan, setting.prepare(narrowed, /*simplifies=*/true)).has_value();
  };
  if (const std::vector<Setting> shapes = advise_small_shapes(search.simplified(), works); !shapes.empty())
    offer("it works with fixed sizes, such as {}", shapes);
  if (works_with_larger_constants(search, blocked.plan))
    offer("it works with larger constants, which {} allows",
          {{Option::kMaxGrowth, std::to_string(kGenerousGrowth)}});
  if (const auto outputs = can_name_values ? advise_outputs(search, blocked) : std::vector<std::string>();
      !outputs.empty())
    offer("the part before these nodes works, with {}", {{Option::kOutputs, join(outputs, ",")}});
  std::vector<Setting> starts;
  for (const std::string& name : advise_starts(search)) starts.push_back({Option::kFrom, name});
  if (!starts.empty()) offer("the part that computes with numbers works, with {}", starts);

  for (Problem& problem : blocked.problems) {
    if (problem.code == Code::kCannotMove) problem.code = Code::kNotLegal;
  }
  blocked.problems.push_back(
      {.what = "the model cannot be made legal for " + printable(setting.profile->name),
       .remedy = {join(remedies, ", and "), settings},
       .code = Code::kNotLegal});
  return {ErrorKind::kUnsupported, std::move(blocked.problems)};
}

}  // namespace nnferry
