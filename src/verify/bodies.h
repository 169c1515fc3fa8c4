#pragma once

// The branches, loop bodies and functions of two models: comparing them, and telling which none entered.

#include <set>
#include <string>
#include <vector>

#include "verify/lockstep.h"

namespace nnferry {

// Runs the bodies of two like nodes in lockstep, on the inputs that the first node gave its own, and adds the
// findings to `result`. True if that shows the nodes to agree, however far rounding has carried their outputs
// apart.
bool compare_bodies(Runner& first, const Evaluation& original, Runner& second, const Evaluation& done,
                    const LockstepRules& rules, Lockstep& result);

// A line for each body under `graph` that no sample reached. The `forced` ones were compared all the same.
std::vector<std::string> unvisited_bodies(const Runner& runner, const Graph& graph,
                                          const std::set<const Graph*>& forced);

}  // namespace nnferry
