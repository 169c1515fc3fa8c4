#include "verify/static/deviating_rewrites.h"

#include <algorithm>
#include <set>
#include <string>
#include <unordered_set>

#include "analysis/inference.h"
#include "base/codes.h"
#include "ir/clone.h"
#include "ir/traversal.h"
#include "rewrite/dead_code.h"
#include "rewrite/inline_functions.h"
#include "verify/static/ort_deviations.h"

namespace nnferry {
namespace {

struct DeviatingNode {
  const OrtDeviation* form;
  Place place;
  std::string input;
  std::string output;
  std::multiset<std::string> followers;  // only if the deviation changes the shape
};

// The operators of all nodes that depend on this one.
std::multiset<std::string> followers_of(const Node& first) {
  std::multiset<std::string> operators;
  std::unordered_set<const Node*> seen;
  for (std::vector<const Node*> pending = {&first}; !pending.empty();) {
    const Node* node = pending.back();
    pending.pop_back();
    const auto follow = [&](const Node* next) {
      if (next == nullptr || !seen.insert(next).second) return;
      operators.insert(next->op_type);
      pending.push_back(next);
    };
    for (const Value* output : node->outputs()) {
      if (output == nullptr) continue;
      for (const Use& use : output->uses()) follow(use.node);
      if (output->is_output()) follow(node->graph().owner());
    }
  }
  return operators;
}

void gather(const Graph& graph, std::vector<DeviatingNode>& found) {
  for (const Node& node : graph.nodes()) {
    for (const Graph* subgraph : node.subgraphs()) {
      if (!is_never_entered(*subgraph)) gather(*subgraph, found);
    }
    const OrtDeviation* form = ort_deviation_of(node);
    if (form == nullptr || node.output() == nullptr) continue;
    found.push_back({form, node.place(), node.input(0)->name(), node.output()->name()});
    if (form->differs == OrtDeviation::Differs::kShape) found.back().followers = followers_of(node);
  }
}

// Only nodes that affect an output. Functions are inlined first, since whether a node deviates depends on the
// operands of each call.
std::vector<DeviatingNode> deviating_nodes(const Model& model) {
  std::vector<DeviatingNode> found;
  gather(*model.graph, found);
  if (found.empty() && model.functions.empty()) return found;
  try {
    Model plain = clone(model);
    inline_functions(plain);
    sort_nodes(*plain.graph);
    erase_dead_code(*plain.graph);
    infer_facts(plain);
    found.clear();
    gather(*plain.graph, found);
  } catch (const Error&) {
    return found;  // a model past the limits, which verification cannot run either
  }
  return found;
}

// If the shape deviates, a rewrite may have folded the standard's shape into later nodes. So those nodes must
// be unchanged too.
bool is_alike(const DeviatingNode& a, const DeviatingNode& b) {
  return a.form == b.form && a.followers == b.followers;
}

// A matching input also counts: the output may have taken the name of a removed Identity, or been merged with
// a duplicate.
bool is_same_deviation(const DeviatingNode& a, const DeviatingNode& b) {
  return is_alike(a, b) && (a.output == b.output || a.input == b.input);
}

std::vector<DeviatingNode> missing_from(const std::vector<DeviatingNode>& others,
                                        std::vector<DeviatingNode> nodes) {
  std::erase_if(nodes, [&](const DeviatingNode& node) {
    return std::ranges::any_of(others,
                               [&](const DeviatingNode& other) { return is_same_deviation(node, other); });
  });
  return nodes;
}

Problem problem_of(const DeviatingNode& node, std::string_view change) {
  return {.where = node.place,
          .what = fmt::format("ONNX Runtime {}, so it may give other outputs {}", node.form->runtime_reading,
                              change),
          .remedy = "compare both models there on real inputs",
          .code = Code::kRuntimeDiffers};
}

}  // namespace

std::vector<Problem> deviating_rewrites(const Model& original, const Model& result) {
  const std::vector<DeviatingNode> before = deviating_nodes(original);
  const std::vector<DeviatingNode> after = deviating_nodes(result);
  std::vector<DeviatingNode> added = missing_from(before, after);
  std::vector<Problem> problems;
  for (const DeviatingNode& node : missing_from(after, before)) {
    const auto renamed =
        std::ranges::find_if(added, [&](const DeviatingNode& other) { return is_alike(node, other); });
    if (renamed != added.end()) {
      added.erase(renamed);
      continue;
    }
    problems.push_back(problem_of(node, "after this rewrite"));
    std::erase_if(added, [&](const DeviatingNode& other) {
      return other.form == node.form && other.output == node.output;
    });
  }
  for (const DeviatingNode& node : added) problems.push_back(problem_of(node, "with this new node"));
  return problems;
}

}  // namespace nnferry
