#pragma once

#include <map>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "half/ranges.h"

namespace nnferry::half {

// Nodes that compute no float32, and Constants, are in neither part.
struct Plan {
  std::unordered_set<const Node*> halved;
  std::map<std::string_view, std::vector<const Node*>> kept;  // by reason
};

// The model must have its facts, sorted nodes and no functions. Without samples, only constants have a range.
Plan plan(const Model& model, const Survey& survey);

}  // namespace nnferry::half
