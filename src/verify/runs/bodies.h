#pragma once

// The branches, loop bodies and functions of two models: comparing them, and telling which none entered.

#include <map>
#include <set>
#include <vector>

#include "verify/outputs/dataflow.h"
#include "verify/outputs/variation.h"
#include "verify/runs/lockstep.h"

namespace nnferry {

// Whether two nodes are known to choose alike also on inputs that no sample has. If not, it shows nothing
// that their untaken branches agree.
enum class Conditions { kAlike, kInDoubt };

// Runs the bodies of two like nodes in lockstep, on the inputs that the first node gave its own, and adds the
// findings to `result`. True if that shows the nodes to agree, however far rounding has carried their outputs
// apart.
bool compare_bodies(Runner& first, const Evaluation& original, Runner& second, const Evaluation& done,
                    const LockstepRules& rules, Conditions conditions, Lockstep& result);

// The branches that agreed when run regardless of their conditions, on values that could have differed.
class ForcedBranches {
 public:
  void add(const ForcedBranch& branch, const ValueSet& fixed);
  bool contains(const Graph* body) const { return shown_.contains(body); }

 private:
  std::map<const Graph*, std::vector<Variation>> outputs_;
  std::set<const Graph*> shown_;
};

struct UntakenBodies {
  std::vector<Problem> forced;  // compared all the same
  std::vector<Problem> unchecked;
};

// The bodies under `graph` that no sample reached.
UntakenBodies find_untaken_bodies(const Runner& runner, const Graph& graph, const ForcedBranches& forced);

}  // namespace nnferry
