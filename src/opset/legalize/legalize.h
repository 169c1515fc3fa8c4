#pragma once

#include <string>

#include "opset/rewrite.h"

namespace nnferry::opset {

// Rewrites a graph that is at the target's opset until the target's profile accepts every node, in subgraphs
// too. If that is impossible, throws an error with the profile's reason for each node that stays illegal.
Assumptions legalize(const Model& model, Graph& graph, const Target& target);

std::string note_on(Assumption assumption, const target::Profile& profile);

}  // namespace nnferry::opset
