#pragma once

#include <vector>

#include "ir/node.h"
#include "target/profile.h"

namespace nnferry::probe {

// Entries for "avoid" that match the node and few others, the wider one first.
std::vector<target::Avoided> node_patterns(const Node& node);
// Likewise for all nodes that lead to `root`, without those that only feed them.
std::vector<target::Avoided> tree_patterns(const Node& root);

}  // namespace nnferry::probe
