// What exporters leave to the run although types and ranks decide it. It would end stages and hide patterns.

#include "engine/prepare.h"
#include "rewrite/patch.h"

namespace nnferry::engine {
namespace {

const Graph* branch_taken(const Node& node) {
  const Tensor* condition =
      node.is("If") && node.input(0)->fact.constant ? &*node.input(0)->fact.constant : nullptr;
  if (!condition || condition->size() != 1) return nullptr;
  return node.attribute(condition->item<int64_t>() != 0 ? "then_branch" : "else_branch")
      ->graphs.front()
      .get();
}

// Nothing if the node stays.
Values replacement_of(const Node& node, Patch& patch) {
  if (const Graph* branch = branch_taken(node)) return patch.inline_graph(*branch, {});
  if (!(node.is("Cast") || node.is("CastLike")) || !node.output() || node.output()->is_output()) return {};
  // Types under 16 bits have attributes for saturation and rounding, and a cast to float16 always rounds.
  const DType to = node.output()->fact.dtype;
  if (to == DType::kUnknown || to == DType::kFloat16 || bit_width(to) < 16) return {};
  if (node.input(0)->fact.dtype == to) return {node.input(0)};
  if (node.is("Cast")) return {};
  return {patch.op("Cast", {node.input(0)}, {{"to", static_cast<int64_t>(to)}})};
}

}  // namespace

void make_static_choices(const Model& model, Graph& graph) {
  std::vector<Node*> pending;
  for (Node& node : graph.nodes()) pending.push_back(&node);
  while (!pending.empty()) {
    Node& node = *pending.back();
    pending.pop_back();
    if (node.erased()) continue;
    Patch patch(model, node, newest_opset());
    if (const Values values = replacement_of(node, patch); !values.empty()) {
      for (Node* added : patch.replace_with(values)) pending.push_back(added);
    } else {
      for (Graph* body : node.subgraphs()) make_static_choices(model, *body);
    }
  }
}

}  // namespace nnferry::engine
