#pragma once

#include <functional>
#include <vector>

#include "ir/node.h"

namespace nnferry::lossy {

// Those of `nodes` that would gain nothing for their Casts: connected ones beside nodes that are kept in
// float32, with no layer or weight among them.
std::vector<const Node*> idle_islands(const std::vector<const Node*>& nodes,
                                      const std::function<bool(const Node*)>& is_kept);

}  // namespace nnferry::lossy
