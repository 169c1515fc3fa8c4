#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ir/graph.h"

namespace nnferry {

// The nodes that took its place, or nothing if the node stays.
using Replacer = std::function<std::optional<std::vector<Node*>>(Node&)>;

// Offers each node to `replace`, last first. The nodes that it adds are offered in turn, and so are those in
// the subgraphs of a node that stays.
inline void replace_nodes(const Graph& graph, const Replacer& replace) {
  std::vector<Node*> pending;
  for (Node& node : graph.nodes()) pending.push_back(&node);
  while (!pending.empty()) {
    Node& node = *pending.back();
    pending.pop_back();
    if (node.erased()) continue;
    if (const std::optional<std::vector<Node*>> added = replace(node)) {
      pending.insert(pending.end(), added->begin(), added->end());
    } else {
      for (const Graph* subgraph : node.subgraphs()) replace_nodes(*subgraph, replace);
    }
  }
}

}  // namespace nnferry
