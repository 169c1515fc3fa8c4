#pragma once

#include <optional>
#include <vector>

#include "engine/constants.h"
#include "engine/tuning.h"
#include "interp/interpreter.h"

namespace nnferry::engine {

// A node of the main graph, with the nodes that were folded into it.
struct Operation {
  std::vector<const Node*> nodes;
  std::optional<Tuning> tuning;
  // What no later operation needs, and is no output of the graph.
  std::vector<const Value*> last_uses;

  const Value* result() const { return nodes.back()->output(); }
};

// A graph with its constants evaluated and its weights packed. It knows no shapes.
struct Program {
  Constants constants;
  std::vector<Operation> operations;
};

// Initializers are constants, but for the `overridden` ones that the caller feeds.
Program compile(const Graph& graph, const Interpreter& interpreter, const Values& overridden);

}  // namespace nnferry::engine
