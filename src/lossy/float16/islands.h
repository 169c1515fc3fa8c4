#pragma once

#include <functional>
#include <vector>

#include "ir/node.h"

namespace nnferry::lossy {

// Connected groups of `nodes` that border on float32 nodes and contain no layer or weight. Converting them
// would only add Casts.
std::vector<const Node*> unprofitable_islands(const std::vector<const Node*>& nodes,
                                              const std::function<bool(const Node*)>& is_kept);

}  // namespace nnferry::lossy
