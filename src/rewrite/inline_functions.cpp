#include "rewrite/inline_functions.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "ir/clone.h"
#include "ir/traversal.h"
#include "rewrite/patch.h"

namespace nnferry {
namespace {

const Function* callee_of(const Model& model, const Node& node) {
  return node.schema == nullptr ? model.find_function(node) : nullptr;
}

// A few functions that each call the next twice stand for more nodes than memory holds.
class InlinedSize {
 public:
  explicit InlinedSize(const Model& model) : model_(model) {}

  int64_t of(const Graph& graph, int call_depth) {
    require(call_depth <= kMaxCallDepth, "functions call each other more than {} deep", kMaxCallDepth);
    int64_t count = 0;
    for_each_node(graph, [&](const Node& node) {
      const Function* function = callee_of(model_, node);
      if (function != nullptr && !sizes_.contains(function)) {
        require(entered_.insert(function).second, "function {} calls itself, which ONNX does not allow",
                quote(function->name));
        sizes_[function] = std::max<int64_t>(of(*function->body, call_depth + 1), 1);
      }
      count += function != nullptr ? sizes_.at(function) : 1;
      require(count <= kMaxInlinedNodes, "with its functions inlined, the model has over {} nodes",
              kMaxInlinedNodes);
    });
    return count;
  }

 private:
  const Model& model_;
  std::set<const Function*> entered_;
  std::unordered_map<const Function*, int64_t> sizes_;
};

std::vector<Node*> inline_call(const Model& model, Node& call, const Function& function) {
  Values inputs(call.inputs().begin(), call.inputs().end());
  std::erase(inputs, nullptr);
  Patch patch(model, call, static_cast<int>(imported_opset(model.opsets).value_or(newest_opset())));
  Values outputs = patch.inline_graph(*instantiate(function, call), inputs);
  return patch.replace_with(std::move(outputs));
}

void inline_calls(const Model& model, const Graph& graph) {
  std::vector<Node*> pending;
  for (Node& node : graph.nodes()) pending.push_back(&node);
  while (!pending.empty()) {
    Node& node = *pending.back();
    pending.pop_back();
    if (node.erased()) continue;
    if (const Function* function = callee_of(model, node)) {
      for (Node* added : inline_call(model, node, *function)) pending.push_back(added);
    } else {
      for (const Graph* subgraph : node.subgraphs()) inline_calls(model, *subgraph);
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
  InlinedSize(model).of(*model.graph, 0);
  inline_calls(model, *model.graph);
  adopt_imports(model);
  model.functions.clear();
}

}  // namespace nnferry
