#pragma once

// What follows from the way in which values depend on each other. The facts must be set.

#include <unordered_set>
#include <vector>

#include "ir/graph.h"

namespace nnferry {

using ValueSet = std::unordered_set<const Value*>;

// The values, in subgraphs too, that follow from weights and shapes alone, whatever the inputs hold.
ValueSet fixed_values(const Graph& graph);

// For each of the graph's values in `ends`, the least precise of float32, float16 and bfloat16 in which it
// or a value before it is computed.
std::vector<DType> coarsest_types(const Graph& graph, const Values& ends);

}  // namespace nnferry
