#pragma once

// Compares the subgraphs and functions of two models, and finds those that no sample entered.

#include <map>
#include <set>
#include <vector>

#include "verify/lockstep/lockstep.h"
#include "verify/outputs/dataflow.h"
#include "verify/outputs/variation.h"

namespace nnferry {

// Whether two If nodes are known to take the same branch on all inputs, not only on the samples. If not,
// agreement of their untaken branches proves nothing.
enum class Conditions { kAlike, kInDoubt };

// Runs the bodies of two matching nodes in lockstep, on the inputs that the first node gave its bodies, and
// adds the findings to `result`. Returns true if that shows that the nodes agree, even if accumulated
// rounding has moved their outputs apart.
bool compare_bodies(Runner& first, const Evaluation& original, Runner& second, const Evaluation& done,
                    const LockstepRules& rules, Conditions conditions, Lockstep& result);

// The untaken branches that were run regardless of their condition, agreed, and gave outputs that varied
// enough.
class ForcedBranches {
 public:
  void add(const ForcedBranch& branch, const ValueSet& fixed);
  bool contains(const Graph* body) const { return shown_.contains(body); }

 private:
  std::map<const Graph*, std::vector<Variation>> outputs_;
  std::set<const Graph*> shown_;
};

struct UntakenBodies {
  std::vector<Problem> forced;  // compared by running them regardless of the condition
  std::vector<Problem> unchecked;
};

// The bodies under `graph` that no sample reached.
UntakenBodies find_untaken_bodies(const Runner& runner, const Graph& graph, const ForcedBranches& forced);

}  // namespace nnferry
