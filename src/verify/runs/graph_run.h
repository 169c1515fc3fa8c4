#pragma once

#include <unordered_map>
#include <unordered_set>

#include "verify/runs/runner.h"

namespace nnferry {

Bindings bind_inputs(const Graph& graph, const Feeds& feeds);
Values output_values(const Graph& graph);

// Holds the live values of a graph while the caller runs its nodes. Each value is dropped after its last use.
class GraphRun {
 public:
  // `given` holds the inputs and the captures. The outputs and `kept` stay to the end.
  GraphRun(const Graph& graph, Bindings given, const Values& kept = {});

  const Graph& graph() const { return graph_; }
  bool has_run(const Node& node) const { return finished_.contains(&node); }

  Datum get(const Value* value) const;
  // The node's inputs and captures. This counts as their use, and the node as run.
  Bindings take_operands(const Node& node);
  void set(const Value* value, Datum datum);

 private:
  const Graph& graph_;
  Bindings live_;
  std::unordered_map<const Value*, int> uses_left_;
  std::unordered_set<const Node*> finished_;
};

// Whether the two evaluations are bound to agree: one version of one operator, with equal attributes and
// operands, and no body.
bool does_the_same(const Evaluation& done, const Node& node, const Bindings& operands);

// Parts of that test, which also apply to nodes with bodies. Subgraphs are not compared.
bool has_same_attributes(const Node& a, const Node& b);
bool has_same_inputs(const Evaluation& done, const Node& node, const Bindings& operands);

}  // namespace nnferry
