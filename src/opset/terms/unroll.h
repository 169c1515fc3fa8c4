#pragma once

// What the decompositions share that write a subgraph or a cell out once for each step.

#include <string_view>

#include "opset/rewrite.h"

namespace nnferry::opset {

inline constexpr int64_t kMaxUnrolledSteps = 1024;

// Refuses more than that.
void require_few_steps(int64_t count);

// The fewest nodes that this one comes to if it is a loop that the target lacks, with all such loops inside.
double least_written_nodes(const Node& node, const Target& target);

// Adds a copy of a subgraph of `owner`, with the facts that these inputs give. Returns its outputs.
Values inlined(Rewrite& r, const Node& owner, std::string_view attribute, const Values& inputs);

}  // namespace nnferry::opset
