#include "engine/stage_cache.h"

#include <algorithm>

#include "engine/stage_builder.h"

namespace nnferry::engine {

std::shared_ptr<const Stage> StageCache::stage_at(size_t first, const ValueLookup& lookup) {
  constexpr size_t kMaxShapes = 32;  // enough for the scales of an image pyramid
  const std::lock_guard lock(mutex_);
  auto& stages = stages_[first];
  auto found = std::ranges::find_if(stages, [&](const auto& stage) { return stage->fits(lookup); });
  if (found == stages.end()) {
    if (stages.size() == kMaxShapes) stages.pop_back();
    stages.push_back(std::make_shared<const Stage>(StageBuilder::build(program_, first, lookup)));
    found = stages.end() - 1;
  }
  std::rotate(stages.begin(), found, found + 1);
  return stages.front();
}

}  // namespace nnferry::engine
