#include "verify/static/unknown_nodes.h"

#include <algorithm>
#include <list>
#include <map>
#include <string>

#include "base/codes.h"
#include "base/text.h"
#include "ir/function_index.h"
#include "ir/traversal.h"
#include "verify/outputs/compare.h"
#include "verify/runs/graph_run.h"

namespace nnferry {
namespace {

using NodesByOperator = std::map<std::string, std::list<const Node*>>;

NodesByOperator unknown_nodes(const Model& model) {
  FunctionIndex functions(model);
  NodesByOperator nodes;
  for_each_node(model, [&](const Node& node) {
    if (node.schema == nullptr && functions.callee_of(node) == nullptr)
      nodes[node.domain + "." + node.op_type].push_back(&node);
  });
  return nodes;
}

std::optional<Tensor> weight_of(const Value* value) {
  if (value == nullptr) return std::nullopt;
  return value->has_initializer() ? value->initial_tensor() : value->fact.constant;
}

// Empty if nothing differs.
std::string difference(const Node& ours, const Node& theirs) {
  if (!has_same_attributes(ours, theirs)) return "other attributes";
  for (size_t position = 0; position < std::max(ours.inputs().size(), theirs.inputs().size()); ++position) {
    if ((ours.input(position) == nullptr) != (theirs.input(position) == nullptr)) return "other inputs";
    const std::optional<Tensor> a = weight_of(ours.input(position));
    const std::optional<Tensor> b = weight_of(theirs.input(position));
    if (!a || !b || identical(*a, *b)) continue;
    const Comparison comparison = compare(*a, in_type_of(*a, *b), default_tolerance(coarser_type(*a, *b)));
    if (!comparison.agrees())
      return fmt::format("other weights in {} ({})", quote(ours.input(position)->name()),
                         comparison.mismatch);
  }
  return "";
}

bool are_wired_alike(const Node& a, const Node& b) {
  const auto have_one_name = [](const Value* x, const Value* y) {
    return x != nullptr && y != nullptr && x->name() == y->name();
  };
  return have_one_name(a.output(), b.output()) && have_one_name(a.input(0), b.input(0));
}

Problem problem_between(const Node& ours, const Node& theirs) {
  return {ours.place(),
          "nnferry cannot run it, and in the second model it has " + difference(ours, theirs),
          {},
          Code::kNodeDiffers};
}

}  // namespace

std::optional<Problem> differing_unknown_node(const Model& first, const Model& second) {
  NodesByOperator others = unknown_nodes(second);
  for (auto& [op, ours] : unknown_nodes(first)) {
    std::list<const Node*>& theirs = others[op];
    for (const Node* node : ours) {
      const auto match =
          std::ranges::find_if(theirs, [&](const Node* other) { return are_wired_alike(*node, *other); });
      if (match != theirs.end() && !difference(*node, **match).empty())
        return problem_between(*node, **match);
    }
    // Names and order may differ, so each node is matched with the first equal one.
    std::erase_if(ours, [&](const Node* node) {
      const auto match =
          std::ranges::find_if(theirs, [&](const Node* other) { return difference(*node, *other).empty(); });
      if (match == theirs.end()) return false;
      theirs.erase(match);
      return true;
    });
    if (!ours.empty() && !theirs.empty()) return problem_between(*ours.front(), *theirs.front());
  }
  return std::nullopt;
}

}  // namespace nnferry
