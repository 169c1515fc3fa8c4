#pragma once

// Shared by the decompositions that unroll a subgraph or a recurrent cell.

#include <string_view>

#include "opset/rewrite.h"

namespace nnferry::opset {

inline constexpr int64_t kMaxUnrolledSteps = 1024;

// Refuses more than kMaxUnrolledSteps.
void require_few_steps(int64_t count);

// A lower bound on the number of nodes after unrolling this node and the loops inside it, where the target
// lacks them. Any other node counts as one.
double least_written_nodes(const Node& node, const Target& target);

// Inlines a copy of a subgraph of `owner` on these inputs, infers its facts, and returns its outputs.
Values inlined(Rewrite& r, const Node& owner, std::string_view attribute, const Values& inputs);

}  // namespace nnferry::opset
