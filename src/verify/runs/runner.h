#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/budget.h"
#include "base/error.h"
#include "interp/interpreter.h"

namespace nnferry {

bool is_random(const Node& node);
Problem random_node(const Node& node);  // as a gap in verification

// An omitted datum stands for one that could not be computed.
using Bindings = std::unordered_map<const Value*, Datum>;

// Releases the mapped pages of large weights. The result is verified from its own file, so the weights of
// both models would otherwise stay in memory.
void release_weights(const Bindings& operands);

// One run of one node.
struct Evaluation {
  struct Entry {
    const Graph* body;
    std::vector<Datum> inputs;
  };

  const Node* node = nullptr;
  Bindings operands;  // its inputs and captures
  std::vector<Datum> outputs;
  std::optional<Problem> obstacle;  // why nnferry cannot run it
  bool random = false;
  std::vector<Entry> entries;  // the first runs of its own bodies
  bool has_every_entry = true;
};

// Runs the nodes of one model, and remembers which bodies they entered.
class Runner {
 public:
  explicit Runner(const Model& model) : interpreter_(model, Unrunnable::kFailWhenReached) {}

  // Fails where the node does. The outputs stay omitted if an operand is, or if there is an obstacle.
  // `edit` sees the outputs of the node and of those in its bodies.
  Evaluation evaluate(const Node& node, Bindings operands, const Editor& edit = {});

  std::vector<const Graph*> bodies_of(const Node& node) const { return interpreter_.bodies_of(node); }
  bool has_entered(const Graph& body) const { return entered_.contains(&body); }
  const std::vector<Problem>& obstacles() const { return interpreter_.obstacles(); }
  double work() const { return work_; }

  // While this is off, bodies are not remembered as entered.
  bool follows_real_inputs = true;
  // If set, operand values that nnferry does not support throw, so that another sample can be tried.
  // Otherwise they are recorded as an obstacle.
  bool rejects_unsupported_operands = false;

 private:
  Interpreter interpreter_;
  std::unordered_set<const Graph*> entered_;
  double work_ = 0;
};

}  // namespace nnferry
