#include "rewrite/inline_functions.h"

#include <algorithm>
#include <set>

#include "ir/clone.h"
#include "ir/function_index.h"
#include "ir/model_limits.h"
#include "ir/traversal.h"
#include "rewrite/patch.h"
#include "rewrite/replace_nodes.h"

namespace nnferry {
namespace {

std::vector<Node*> inline_call(const Model& model, Node& call, const Function& function) {
  Values inputs(call.inputs().begin(), call.inputs().end());
  std::erase(inputs, nullptr);
  Patch patch(model, call, static_cast<int>(imported_opset(model.opsets).value_or(newest_opset())));
  Values outputs = patch.inline_graph(*instantiate(function, call), inputs);
  return patch.replace_with(std::move(outputs));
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
  replace_nodes(*model.graph, [&](Node& node) -> std::optional<std::vector<Node*>> {
    const Function* function = functions.callee_of(node);
    if (function == nullptr) return std::nullopt;
    return inline_call(model, node, *function);
  });
  adopt_imports(model);
  model.functions.clear();
}

}  // namespace nnferry
