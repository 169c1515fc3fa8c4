#pragma once

#include <functional>
#include <vector>

#include "ir/node.h"
#include "target/profile.h"

namespace nnferry::probe {

// Entries for "avoid" that match the node and few others, the wider one first.
std::vector<target::Avoided> node_patterns(const Node& node);
// Likewise for all nodes that lead to `root`, without those that only feed them.
std::vector<target::Avoided> tree_patterns(const Node& root);

// An entry of `node_patterns` without each rank and attribute that it can do without. The probe's choice of
// those is arbitrary.
target::Avoided widened(target::Avoided entry,
                        const std::function<bool(const target::Avoided&)>& is_acceptable);

}  // namespace nnferry::probe
