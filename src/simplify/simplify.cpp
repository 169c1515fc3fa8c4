#include "simplify/simplify.h"

#include <algorithm>

#include "analysis/inference.h"
#include "base/error.h"
#include "base/progress.h"
#include "ir/traversal.h"
#include "simplify/pass.h"

namespace nnferry::simplify {
namespace {

// Real models settle within a few. This only stops two passes that would undo each other.
constexpr int kMaxRounds = 32;

bool is_skipped(const Pass& pass, const Options& options) {
  return options.skipped.contains(pass.name) ||
         (options.profile && std::ranges::count(options.profile->skipped_passes, pass.name) > 0);
}

bool try_rule(const Model& model, Node& node, const Pass& pass, const Options& options) {
  Edit edit(model, node, options);
  try {
    pass.rule(edit);
  } catch (const NotKnown&) {
    return false;
  } catch (const Error&) {
    return false;
  }
  return edit.applied();
}

bool run_pass(const Model& model, Graph& graph, const Pass& pass, const Options& options) {
  bool changed = pass.whole_graph != nullptr && pass.whole_graph(model, graph, options);
  for (Node& node : graph.nodes()) {
    if (pass.rule != nullptr && node.schema != nullptr) changed |= try_rule(model, node, pass, options);
    for (Graph* subgraph : node.subgraphs()) changed |= run_pass(model, *subgraph, pass, options);
  }
  return changed;
}

}  // namespace

std::vector<std::string> simplify_model(Model& model, const Options& options) {
  std::vector<std::string> turns;
  sort_nodes(*model.graph);
  if (std::vector<Problem> faults = infer_facts(model); !faults.empty())
    throw Error(ErrorKind::kBadInput, std::move(faults));
  for (int round = 0; round < kMaxRounds; ++round) {
    if (round > 0) update_facts(model);
    const size_t turns_before = turns.size();
    Progress progress("simplifying", std::ssize(all_passes()));
    for (const Pass& pass : all_passes()) {
      progress.advance();
      if (std::ssize(turns) == options.max_turns) break;
      if (!is_skipped(pass, options) && run_pass(model, *model.graph, pass, options))
        turns.emplace_back(pass.name);
    }
    if (turns.size() == turns_before) break;
  }
  return turns;
}

}  // namespace nnferry::simplify
