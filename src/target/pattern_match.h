#pragma once

#include <vector>

#include "ir/node.h"
#include "target/profile.h"
#include "target/retyping.h"

namespace nnferry::target {

// The nodes of a match whose root is `root`, that one first. Empty if there is none.
std::vector<const Node*> match_at(const Avoided& avoided, const Node& root, const Retyping& retyping);

// Likewise for a match in which `inner` is another node than the root.
std::vector<const Node*> match_around(const Avoided& avoided, const Node& inner, const Retyping& retyping);

}  // namespace nnferry::target
