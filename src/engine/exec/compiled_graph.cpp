#include "engine/exec/compiled_graph.h"

#include <algorithm>
#include <span>

#include "engine/bind/growth.h"
#include "engine/bind/stage_builder.h"

namespace nnferry::engine {
namespace {

// So many stages are always kept, which is enough for the scales of an image pyramid.
constexpr size_t kLeastShapes = 32;
// Texts and lines of print come in hundreds of lengths, whose stages are kept while they are small.
constexpr size_t kMostShapes = 512;
constexpr int64_t kStageBytes = 24 << 20;

}  // namespace

CompiledGraph::CompiledGraph(const Graph& graph, const Interpreter& interpreter, const Values& overridden,
                             const Constants& outer)
    : interpreter_(interpreter),
      program_(compile(graph, interpreter, overridden, outer)),
      stages_(program_.operations.size()) {}

// For a range of lengths if the values have grown from those of an earlier stage, and else for their shapes.
Stage CompiledGraph::bind(size_t first, Registers values) {
  constexpr size_t kMaxUnproved = 32;
  const auto is_unproved = [&](const auto& tried) {
    return tried.first == first && tried.second.spare_rows(values);
  };
  if (std::ranges::any_of(unproved_, is_unproved)) return StageBuilder::build(program_, first, values);
  const std::span recent(stages_[first].data(), std::min(stages_[first].size(), kLeastShapes));
  for (const std::shared_ptr<const Stage>& earlier : recent) {
    std::optional<Stage::Growth> growth = growth_since(*earlier, program_, values);
    if (!growth) continue;
    if (auto stage = StageBuilder::build_growing(program_, first, values, *earlier, *growth))
      return std::move(*stage);
    if (unproved_.size() == kMaxUnproved) unproved_.erase(unproved_.begin());
    unproved_.emplace_back(first, std::move(*growth));
    break;
  }
  return StageBuilder::build(program_, first, values);
}

std::shared_ptr<const Stage> CompiledGraph::stage_at(size_t first, Registers values) {
  const std::lock_guard lock(mutex_);
  auto& stages = stages_[first];
  auto found = std::ranges::find_if(stages, [&](const auto& stage) { return stage->fits(values); });
  if (found == stages.end()) {
    while (stages.size() >= kLeastShapes && (stages.size() >= kMostShapes || stage_bytes_ > kStageBytes)) {
      stage_bytes_ -= stages.back()->footprint();
      stages.pop_back();
    }
    stages.push_back(std::make_shared<const Stage>(bind(first, values)));
    stage_bytes_ += stages.back()->footprint();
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
