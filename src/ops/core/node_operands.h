#pragma once

#include <functional>
#include <span>
#include <vector>

#include "ops/core/operands.h"

namespace nnferry {

// The storage of a NodeOperands. It is a base class so that it exists before the Operands that refer to it.
struct InputFacts {
  std::vector<Fact> owned;
  std::vector<const Fact*> pointers;  // null for an omitted input
};

// Operands that hold the facts of the node's inputs themselves.
class NodeOperands : private InputFacts, public Operands {
 public:
  // With the facts that inference has set.
  explicit NodeOperands(const Node& node);
  // With other facts, for a caller that knows more or less than inference.
  NodeOperands(const Node& node, const std::function<Fact(const Value*)>& fact_of);
  NodeOperands(const NodeOperands&) = delete;
  NodeOperands& operator=(const NodeOperands&) = delete;

  std::span<const Fact* const> input_facts() const { return pointers; }
};

}  // namespace nnferry
