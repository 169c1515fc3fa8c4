#pragma once

#include <vector>

#include "engine/compile/program.h"

namespace nnferry::engine {

struct Folded {
  std::vector<const Node*> remaining;  // in topological order
  Values droppable;                    // the new constants that only the remaining nodes can still need
};

// Evaluates the nodes that depend only on the program's constants, and marks what follows from shapes.
Folded fold_constants(const Graph& graph, const Interpreter& interpreter, Program& program);

}  // namespace nnferry::engine
