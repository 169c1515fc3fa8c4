#include "lossy/float16/islands.h"

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "lossy/float16/operators.h"

namespace nnferry::lossy {
namespace {

std::vector<const Node*> neighbours(const Node& node, std::unordered_set<const Value*>& crossed) {
  std::vector<const Node*> found;
  for (const Value* value : floats_around(node)) {
    if (stored_tensor(value) || !crossed.insert(value).second) continue;
    if (value->producer() != nullptr) found.push_back(value->producer());
    for (const Use& use : value->uses()) found.push_back(use.node);
  }
  return found;
}

}  // namespace

std::vector<const Node*> unprofitable_islands(const std::vector<const Node*>& nodes,
                                              const std::function<bool(const Node*)>& is_kept) {
  std::unordered_set<const Node*> unvisited(nodes.begin(), nodes.end());
  std::erase_if(unvisited, is_kept);
  std::unordered_set<const Value*> crossed;
  std::vector<const Node*> unprofitable;
  for (const Node* start : nodes) {
    if (unvisited.erase(start) == 0) continue;
    std::vector<const Node*> island = {start};
    bool borders_float32 = false;
    for (size_t next = 0; next < island.size(); ++next) {
      for (const Node* neighbour : neighbours(*island[next], crossed)) {
        borders_float32 = borders_float32 || is_kept(neighbour);
        if (unvisited.erase(neighbour) > 0) island.push_back(neighbour);
      }
    }
    if (borders_float32 &&
        std::ranges::none_of(island, [](const Node* node) { return benefits_from_float16(*node); }))
      unprofitable.insert(unprofitable.end(), island.begin(), island.end());
  }
  return unprofitable;
}

}  // namespace nnferry::lossy
