#include "ir/traversal.h"

#include <unordered_map>
#include <unordered_set>

#include "base/error.h"

namespace nnferry {

void for_each_node(const Graph& graph, const std::function<void(Node&)>& visit) {
  for (Node& node : graph.nodes()) {
    visit(node);
    for (const Graph* subgraph : node.subgraphs()) for_each_node(*subgraph, visit);
  }
}

void for_each_node(const Model& model, const std::function<void(Node&)>& visit) {
  for_each_node(*model.graph, visit);
  for (const Function& function : model.functions) for_each_node(*function.body, visit);
}

Values captures_of(const Node& node) {
  Values captures;
  std::unordered_set<const Value*> seen;
  for (const Graph* subgraph : node.subgraphs()) {
    const auto note = [&](Value* value) {
      if (&value->graph() != subgraph && seen.insert(value).second) captures.push_back(value);
    };
    for (const Node& inner : subgraph->nodes()) {
      for (Value* value : dependencies_of(inner)) note(value);
    }
    for (const Port& port : subgraph->outputs()) note(port.value);
  }
  return captures;
}

Values dependencies_of(const Node& node) {
  Values values;
  for (Value* value : node.inputs()) {
    if (value != nullptr) values.push_back(value);
  }
  for (Value* value : captures_of(node)) values.push_back(value);
  return values;
}

// A depth-first search with its own stack, since a chain may be millions of nodes long.
const Node* sole_user(const Value& value, bool (*is_ignored)(const Node&)) {
  const Node* user = nullptr;
  for (const Use& use : value.uses()) {
    if (&use.node->graph() != &value.graph()) return nullptr;
    if (is_ignored != nullptr && is_ignored(*use.node)) continue;
    if (user != nullptr) return nullptr;
    user = use.node;
  }
  return value.is_output() ? nullptr : user;
}

std::vector<Node*> sorted_nodes(const Graph& graph) {
  struct Visit {
    Node* node;
    Values pending;
  };
  std::vector<Node*> order;
  std::unordered_map<const Node*, bool> is_placed;
  is_placed.reserve(graph.node_count());
  std::vector<Visit> stack;
  const auto enter = [&](Node& node) {
    const auto [entry, is_new] = is_placed.try_emplace(&node, false);
    if (is_new) return stack.push_back({&node, dependencies_of(node)});
    if (!entry->second) throw Error(ErrorKind::kBadInput, "it depends on its own output").at(node.place());
  };
  for (Node& start : graph.nodes()) {
    enter(start);
    while (!stack.empty()) {
      Visit& top = stack.back();
      if (top.pending.empty()) {
        is_placed[top.node] = true;
        order.push_back(top.node);
        stack.pop_back();
        continue;
      }
      const Value* needed = top.pending.back();
      top.pending.pop_back();
      if (needed->producer() != nullptr && &needed->graph() == &graph) enter(*needed->producer());
    }
  }
  return order;
}

void sort_nodes(Graph& graph) {
  for (Node* node : sorted_nodes(graph)) {
    graph.move_node(*node, nullptr);
    for (Graph* subgraph : node->subgraphs()) sort_nodes(*subgraph);
  }
}

}  // namespace nnferry
