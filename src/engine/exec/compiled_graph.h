#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "engine/bind/stage.h"
#include "engine/compile/program.h"

namespace nnferry::engine {

// A program with the stages that were bound for its most recent shapes, and the same for each of its
// subgraphs that has run. Any thread may use it.
class CompiledGraph {
 public:
  // See `compile` for the arguments.
  CompiledGraph(const Graph& graph, const Interpreter& interpreter, const Values& overridden,
                const Constants& outer = {});

  const Program& program() const { return program_; }
  const Interpreter& interpreter() const { return interpreter_; }

  // The stage that starts at operation `first`, for the current values.
  std::shared_ptr<const Stage> stage_at(size_t first, Registers values);
  // For a subgraph that is given its first `given` inputs.
  CompiledGraph& body(const Graph& graph, size_t given);

 private:
  Stage bind(size_t first, Registers values);

  const Interpreter& interpreter_;
  const Program program_;
  std::mutex mutex_;
  std::vector<std::vector<std::shared_ptr<const Stage>>> stages_;  // by first operation, last used first
  int64_t stage_bytes_ = 0;
  std::vector<std::pair<size_t, Stage::Growth>> unproved_;  // by first operation; not to be tried again
  std::unordered_map<const Graph*, std::unique_ptr<CompiledGraph>> bodies_;
};

}  // namespace nnferry::engine
