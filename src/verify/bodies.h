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

struct UntakenBodies {
  std::vector<Problem> forced;  // compared all the same
  std::vector<Problem> unchecked;
};

// The bodies under `graph` that no sample reached.
UntakenBodies find_untaken_bodies(const Runner& runner, const Graph& graph, const std::set<const Graph*>& forced);

}  // namespace nnferry
