#pragma once

#include <string>
#include <unordered_set>

#include "ir/graph.h"

namespace nnferry::opset {

// Each node is rewritten on its own, so the rewrites repeat each other. This remembers what a graph held
// before them, and afterwards tidies only what they added.
class Tidier {
 public:
  explicit Tidier(Graph& graph);

  // Shares equal constants and equal nodes, and names small constants after their contents.
  void tidy() const { tidy(graph_); }

 private:
  void remember(const Graph& graph);
  bool is_added(const Value* value) const;
  void tidy(Graph& graph) const;
  void share_constants(Graph& graph) const;
  void share_nodes(Graph& graph) const;
  void separate_node_names(Graph& graph) const;

  Graph& graph_;
  std::unordered_set<std::string> value_names_;
  std::unordered_set<const Node*> nodes_;
};

}  // namespace nnferry::opset
