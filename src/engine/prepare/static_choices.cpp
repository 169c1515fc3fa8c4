// Resolves the If and Cast nodes that exporters leave in a model although types and ranks decide them. Left
// in, they would end stages and hide patterns.

#include "engine/prepare/prepare.h"
#include "rewrite/patch.h"
#include "rewrite/replace_nodes.h"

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
  replace_nodes(graph, [&](Node& node) -> std::optional<std::vector<Node*>> {
    Patch patch(model, node, newest_opset());
    const Values values = replacement_of(node, patch);
    if (values.empty()) return std::nullopt;
    return patch.replace_with(values);
  });
}

}  // namespace nnferry::engine
