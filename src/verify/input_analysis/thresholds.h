#pragma once

// The constants at which a node starts to treat a number differently.

#include <vector>

#include "ir/node.h"

namespace nnferry {

// What the operand is compared with or clipped to, in ascending order. Bounds that stand for "none" are left
// out.
std::vector<double> thresholds_at(const Node& node, int position);

struct Split {
  int64_t feature;
  double threshold;
};

// The splits in the first trees of a tree ensemble. Empty for any other node.
std::vector<Split> splits_of(const Node& node);

}  // namespace nnferry
