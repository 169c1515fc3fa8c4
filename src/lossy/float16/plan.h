#pragma once

#include <map>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "lossy/float16/calibration.h"
#include "target/profile.h"

namespace nnferry::lossy {

using NodeSet = std::unordered_set<const Node*>;

// Which nodes are converted and which stay in float32. Constants and nodes without float32 values are in
// neither part.
struct Plan {
  NodeSet converted;
  std::map<std::string_view, std::vector<const Node*>> kept;  // by reason
};

// The model must have its facts, sorted nodes and no functions. Without samples, only constants have a range.
// `inexact` nodes stay in float32 for the error that they were found to cause. `profile` may be null.
Plan plan(const Model& model, const Calibration& calibration, const NodeSet& inexact,
          const target::Profile* profile);

}  // namespace nnferry::lossy
