#pragma once

#include <memory>
#include <vector>

#include "engine/constants.h"
#include "engine/tuning.h"
#include "interp/interpreter.h"
#include "runtime/lazy.h"

namespace nnferry::engine {

// A node, or a group of nodes that one tuning covers. A group is followed by an operation for each of its
// nodes, and these are skipped if it binds.
struct Operation {
  std::vector<const Node*> nodes;  // each after those that it depends on
  std::shared_ptr<const runtime::Lazy<std::vector<Tuning>>> tunings;
  // What no later operation needs, and is no output of the graph. Empty for a group.
  std::vector<const Value*> last_uses;

  bool is_group() const { return nodes.size() > 1; }
};

// A graph with its constants evaluated and its tunings chosen. It knows no shapes.
struct Program {
  Constants constants;
  std::vector<Operation> operations;
};

// Initializers are constants, but for the `overridden` ones that the caller feeds.
Program compile(const Graph& graph, const Interpreter& interpreter, const Values& overridden);

}  // namespace nnferry::engine
