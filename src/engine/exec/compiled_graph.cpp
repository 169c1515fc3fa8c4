#include "engine/exec/compiled_graph.h"

#include <algorithm>

#include "engine/bind/stage_builder.h"

namespace nnferry::engine {

CompiledGraph::CompiledGraph(const Graph& graph, const Interpreter& interpreter, const Values& overridden,
                             const Constants& outer)
    : interpreter_(interpreter),
      program_(compile(graph, interpreter, overridden, outer)),
      stages_(program_.operations.size()) {}

std::shared_ptr<const Stage> CompiledGraph::stage_at(size_t first, Registers values) {
  constexpr size_t kMaxShapes = 32;  // enough for the scales of an image pyramid
  const std::lock_guard lock(mutex_);
  auto& stages = stages_[first];
  auto found = std::ranges::find_if(stages, [&](const auto& stage) { return stage->fits(values); });
  if (found == stages.end()) {
    if (stages.size() == kMaxShapes) stages.pop_back();
    stages.push_back(std::make_shared<const Stage>(StageBuilder::build(program_, first, values)));
    found = stages.end() - 1;
  }
  std::rotate(stages.begin(), found, found + 1);
  return stages.front();
}

CompiledGraph& CompiledGraph::body(const Graph& graph, size_t given) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<CompiledGraph>& body = bodies_[&graph];
  if (!body) {
    Values inputs;
    for (size_t position = 0; position < given; ++position) inputs.push_back(graph.input(position));
    body = std::make_unique<CompiledGraph>(graph, interpreter_, inputs, program_.constants);
  }
  return *body;
}

}  // namespace nnferry::engine
