#pragma once

#include <vector>

#include "ir/model.h"

namespace nnferry {

// Two symbolic sizes that must be equal for a node to work as its author meant.
struct SizeDemand {
  enum Kind {
    kEqual,
    kBroadcast,  // or one of them is 1
    kCount,      // they count elements or features, and so may be products of several input sizes
  };

  Dim a;
  Dim b;
  Kind kind;
  const Node* node;
};

// The demands of the main graph's nodes, in order, that involve named sizes and no unknown ones. The facts
// must be set.
std::vector<SizeDemand> size_demands(const Model& model);

}  // namespace nnferry
