#pragma once

#include <string>
#include <unordered_set>

#include "ir/graph.h"

namespace nnferry::opset {

// Each node is rewritten on its own, so different rewrites often add identical constants and nodes. This
// records what a graph held beforehand, and afterwards merges duplicates only among what was added.
class Deduplicator {
 public:
  explicit Deduplicator(Graph& graph);

  // Merges equal constants and equal nodes, names small constants after their contents, and makes node names
  // unique.
  void run() const { run(graph_); }

 private:
  void remember(const Graph& graph);
  bool is_added(const Value* value) const;
  void run(Graph& graph) const;
  void merge_constants(Graph& graph) const;
  void merge_nodes(Graph& graph) const;
  void make_node_names_unique(Graph& graph) const;

  Graph& graph_;
  std::unordered_set<std::string> value_names_;
  std::unordered_set<const Node*> nodes_;
};

}  // namespace nnferry::opset
