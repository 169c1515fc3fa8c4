#pragma once

#include <string>

#include "base/error.h"
#include "ir/node.h"

namespace nnferry::compiler {

// A node that cannot become steps as it is. It is thrown where the shapes after it are unknown too.
struct Obstacle {
  const Node* node;
  std::string reason;
  Remedy remedy;
};

// A branch whose shapes do not fit. A run that takes it gets an error.
struct FailingBranch {
  std::string node;  // the label of its If
  std::string attribute;
  std::string reason;
};

}  // namespace nnferry::compiler
