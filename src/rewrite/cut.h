#pragma once

// Extracts a part of a model's main graph.

#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ir/model.h"

namespace nnferry {

// Erases the inputs that nothing reads, unless they are in `kept`, and all nodes, weights and functions that
// the outputs do not need. Returns the names of the inputs without a default that went.
std::vector<std::string> erase_unneeded(Model& model, const Values& kept = {});

// The graph's own inputs, weights and results.
std::unordered_map<std::string, Value*> values_by_name(const Graph& graph);

void set_outputs(Graph& graph, std::span<const Port> outputs);

// Makes the values the first inputs, without a default, in place of whatever defined them. Returns those
// inputs.
Values start_at(Graph& graph, std::span<const Port> starts);

// Where the values of a graph come from, once it is cut at `starts`.
class Origins {
 public:
  Origins(const Graph& graph, const Values& starts);

  // Whether it is computed from other inputs, and from no start.
  bool lies_outside(const Value* value) const { return fed_.contains(value) && !inside_.contains(value); }
  // The values at the boundary that `ends` still need. With these as further starts, they need no other
  // input.
  Values missing_for(const Values& ends) const;

 private:
  std::unordered_set<const Value*> starts_;
  std::unordered_set<const Value*> inside_;  // computed from a start
  std::unordered_set<const Value*> fed_;     // computed from another input
};

}  // namespace nnferry
