#include "verify/lockstep/bodies.h"

#include <algorithm>
#include <span>
#include <utility>

#include "analysis/inference.h"
#include "base/codes.h"
#include "base/options.h"
#include "base/text.h"
#include "verify/runs/graph_run.h"

namespace nnferry {
namespace {

LockstepSide body_run(Runner& runner, const Graph& body, Bindings captures, std::span<const Datum> inputs) {
  for (size_t position = 0; position < inputs.size(); ++position)
    captures[body.input(position)] = inputs[position];
  return {runner, body, std::move(captures), output_values(body)};
}

std::string attribute_holding(const Node& node, const Graph& body) {
  for (const Attribute& attribute : node.attributes()) {
    if (std::ranges::any_of(attribute.graphs, [&](const auto& graph) { return graph.get() == &body; }))
      return printable(attribute.name);
  }
  return "body";
}

void add_untaken_bodies(const Runner& runner, const Graph& graph, const ForcedBranches& forced,
                        UntakenBodies& found) {
  for (const Node& node : graph.nodes()) {
    for (const Graph* body : runner.bodies_of(node)) {
      const std::string untaken = fmt::format("its {} was never taken", attribute_holding(node, *body));
      if (runner.has_entered(*body)) {
        add_untaken_bodies(runner, *body, forced, found);
      } else if (forced.contains(body)) {
        found.forced.push_back({node.place(),
                                untaken + ", but agrees when run regardless of the condition",
                                {},
                                Code::kBranchForced});
      } else if (body->owner() == nullptr || !is_never_entered(*body)) {
        found.unchecked.push_back(
            {node.place(), untaken + ", and could not be compared without its condition",
             advise("give a sample that takes it with {}", Option::kInputs), Code::kBranchNotRun});
      }
    }
  }
}

}  // namespace

bool compare_bodies(Runner& first, const Evaluation& original, Runner& second, const Evaluation& done,
                    const LockstepRules& rules, Conditions conditions, Lockstep& result) {
  const std::vector<const Graph*> ours = first.bodies_of(*original.node);
  const std::vector<const Graph*> theirs = second.bodies_of(*done.node);
  const auto have_like_ports = [](const Graph* a, const Graph* b) {
    return a->inputs().size() == b->inputs().size() && a->outputs().size() == b->outputs().size();
  };
  if (original.node->op_type != done.node->op_type || original.entries.empty() || original.obstacle ||
      done.obstacle || !std::ranges::equal(ours, theirs, have_like_ports) ||
      !has_same_inputs(original, *done.node, done.operands)) {
    return false;
  }
  const auto run_bodies = [&](size_t index, std::span<const Datum> inputs) {
    Lockstep inner = run_in_lockstep(body_run(first, *ours[index], original.operands, inputs),
                                     body_run(second, *theirs[index], done.operands, inputs), rules);
    result.compared_values += inner.compared_values;
    if (!result.untaken_difference) result.untaken_difference = inner.untaken_difference;
    result.gaps.insert(result.gaps.end(), inner.gaps.begin(), inner.gaps.end());
    result.divergences.insert(result.divergences.end(), inner.divergences.begin(), inner.divergences.end());
    result.forced_branches.insert(result.forced_branches.end(), inner.forced_branches.begin(),
                                  inner.forced_branches.end());
    return inner;
  };

  for (const Evaluation::Entry& entry : original.entries) {
    if (run_bodies(std::ranges::find(ours, entry.body) - ours.begin(), entry.inputs).cause) return false;
  }
  for (size_t index = 0; original.node->is("If") && index < ours.size(); ++index) {
    if (first.has_entered(*ours[index]) || is_never_entered(*ours[index]) || is_never_entered(*theirs[index]))
      continue;
    const bool followed = std::exchange(first.follows_real_inputs, false);
    try {
      const Lockstep forced = run_bodies(index, {});
      if (!result.untaken_difference) result.untaken_difference = forced.cause;
      if (conditions == Conditions::kAlike)
        result.forced_branches.push_back({ours[index], theirs[index], forced.expected});
    } catch (const Error&) {      // NOLINT(bugprone-empty-catch): the condition guards the branch
    } catch (const TooCostly&) {  // NOLINT(bugprone-empty-catch): likewise
    }
    first.follows_real_inputs = followed;
  }
  return original.has_every_entry && has_same_attributes(*original.node, *done.node);
}

void ForcedBranches::add(const ForcedBranch& branch, const ValueSet& fixed) {
  std::vector<Variation>& outputs = outputs_[branch.ours];
  outputs.resize(branch.outputs.size());
  bool shows_all = true;
  for (size_t position = 0; position < outputs.size(); ++position) {
    outputs[position].add(branch.outputs[position]);
    shows_all = shows_all && (fixed.contains(branch.ours->output(position)) || outputs[position].suffices());
  }
  for (const Graph* body : {branch.ours, branch.theirs}) {
    if (shows_all) {
      shown_.insert(body);
    } else {
      shown_.erase(body);
    }
  }
}

UntakenBodies find_untaken_bodies(const Runner& runner, const Graph& graph, const ForcedBranches& forced) {
  UntakenBodies found;
  add_untaken_bodies(runner, graph, forced, found);
  return found;
}

}  // namespace nnferry
