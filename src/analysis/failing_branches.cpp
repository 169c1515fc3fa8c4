#include "analysis/failing_branches.h"

#include <algorithm>
#include <unordered_set>

#include "analysis/inference.h"
#include "ir/function_index.h"
#include "ir/traversal.h"
#include "ops/core/registry.h"

namespace nnferry {
namespace {

// Inference marks a failed node by leaving its outputs unknown.
bool has_failed(const Node& node, FunctionIndex& functions) {
  const auto is_blank = [](const Value* value) {
    return value == nullptr || value->fact.kind == Kind::kUnknown;
  };
  const bool understood = find_operator(node.schema) != nullptr || functions.find(node) != nullptr;
  return understood && node.subgraphs().empty() && std::ranges::all_of(node.outputs(), is_blank) &&
         std::ranges::none_of(dependencies_of(node), is_blank);
}

// The values from which another tool may infer this one's shape.
Values sources_of(const Value& value) {
  const Node* node = value.is_input() ? value.graph().owner() : value.producer();
  if (node == nullptr) return {};
  Values sources(node->inputs().begin(), node->inputs().end());
  if (node->is("If")) sources.clear();
  for (const Graph* subgraph : node->subgraphs()) {
    for (const Port& port : subgraph->outputs()) sources.push_back(port.value);
  }
  return sources;
}

// Its shape is in the file whatever is declared.
bool is_given(const Value& value) {
  if (value.producer() != nullptr) return value.producer()->is("Constant");
  return value.has_initializer() || value.graph().parent() == nullptr;
}

// A failed node is inferred again, since it may be valid and only beyond what nnferry supports.
bool always_fails(const Model& model, const Graph& branch) {
  FunctionIndex functions(model);
  for (Node& node : branch.nodes()) {
    try {
      if (has_failed(node, functions)) infer_facts(model, node);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kBadInput) return true;
    }
  }
  return false;
}

}  // namespace

const Graph* only_possible_branch(const Model& model, const Node& node) {
  if (!node.is("If") || node.subgraphs().size() != 2) return nullptr;
  std::vector<const Graph*> possible;
  for (const Graph* branch : node.subgraphs()) {
    if (!always_fails(model, *branch)) possible.push_back(branch);
  }
  return possible.size() == 1 ? possible.front() : nullptr;
}

int64_t forget_shapes_before_failing_branches(Model& model) {
  FunctionIndex functions(model);
  Values pending;
  for_each_node(*model.graph, [&](const Node& node) {
    if (node.graph().parent() != nullptr && has_failed(node, functions))
      pending.insert(pending.end(), node.inputs().begin(), node.inputs().end());
  });
  std::unordered_set<const Value*> reached;
  while (!pending.empty()) {
    Value* value = pending.back();
    pending.pop_back();
    if (value == nullptr || is_given(*value) || !reached.insert(value).second) continue;
    if (value->fact.kind == Kind::kTensor) value->fact = Fact::tensor(value->fact.dtype);
    for (Value* source : sources_of(*value)) pending.push_back(source);
  }
  return std::ssize(reached);
}

}  // namespace nnferry
