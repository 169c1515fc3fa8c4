#pragma once

// Properties of values that are derived from the graph's dependencies. The facts must be set.

#include <unordered_set>
#include <vector>

#include "ir/graph.h"

namespace nnferry {

using ValueSet = std::unordered_set<const Value*>;

// The values, in subgraphs too, that depend only on weights and shapes and not on the elements of the inputs.
ValueSet fixed_values(const Graph& graph);

// For each value in `ends`: the least precise of float32, float16 and bfloat16 that it or any value it
// depends on is computed in.
std::vector<DType> coarsest_types(const Graph& graph, const Values& ends);

}  // namespace nnferry
