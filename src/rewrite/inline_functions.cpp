#include "rewrite/inline_functions.h"

#include <algorithm>
#include <set>

#include "ir/clone.h"
#include "ir/function_index.h"
#include "ir/model_limits.h"
#include "ir/traversal.h"
#include "rewrite/patch.h"

namespace nnferry {
namespace {

std::vector<Node*> inline_call(const Model& model, Node& call, const Function& function) {
  Values inputs(call.inputs().begin(), call.inputs().end());
  std::erase(inputs, nullptr);
  Patch patch(model, call, static_cast<int>(imported_opset(model.opsets).value_or(newest_opset())));
  Values outputs = patch.inline_graph(*instantiate(function, call), inputs);
  return patch.replace_with(std::move(outputs));
}

void inline_calls(const Model& model, FunctionIndex& functions, const Graph& graph) {
  std::vector<Node*> pending;
  for (Node& node : graph.nodes()) pending.push_back(&node);
  while (!pending.empty()) {
    Node& node = *pending.back();
    pending.pop_back();
    if (node.erased()) continue;
    if (const Function* function = functions.callee_of(node)) {
      for (Node* added : inline_call(model, node, *function)) pending.push_back(added);
    } else {
      for (const Graph* subgraph : node.subgraphs()) inline_calls(model, functions, *subgraph);
    }
  }
}

// The bodies' imports come in, and domains that held only functions go.
void adopt_imports(Model& model) {
  for (const Function& function : model.functions) {
    for (const OpsetImport& entry : function.opsets) {
      if (!imported_opset(model.opsets, entry.domain)) model.opsets.push_back(entry);
    }
  }
  std::set<std::string> idle;
  for (const Function& function : model.functions) {
    if (!canonical_domain(function.domain).empty()) idle.insert(function.domain);
  }
  for_each_node(*model.graph, [&](const Node& node) { idle.erase(node.domain); });
  std::erase_if(model.opsets, [&](const OpsetImport& entry) { return idle.contains(entry.domain); });
}

}  // namespace

void inline_functions(Model& model) {
  if (model.functions.empty()) return;
  require_within_limits(model);
  FunctionIndex functions(model);
  inline_calls(model, functions, *model.graph);
  adopt_imports(model);
  model.functions.clear();
}

}  // namespace nnferry
