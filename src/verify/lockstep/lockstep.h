#pragma once

// Runs two graphs side by side on one sample, and compares each pair of matching values: those with the same
// name, and the paired outputs. After a comparison the second graph can be resynchronized, so that it
// continues from the first graph's value and rounding errors do not accumulate.

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "verify/outputs/compare.h"
#include "verify/runs/runner.h"

namespace nnferry {

// When to resynchronize.
enum class Resync {
  kWhereClose,
  kWhereUsedAlike,  // also where they differ, if the same operators read both
};

struct LockstepRules {
  Resync resync = Resync::kWhereClose;
  // Whether matching values must agree within `local_tolerance`, or only within the default tolerance.
  bool strict = true;
  std::optional<Tolerance> loose;  // replaces both, for models that need not agree exactly
  // Makes up an output for a node that cannot run. Returns an omitted datum if it cannot.
  std::function<Datum(const Value&)> stand_in;
  std::set<std::string> unmatched;  // values that are meant to differ, by name
};

struct Divergence {
  Value* ours;
  Value* theirs;
  Problem problem;
  Comparison comparison;
  bool used_alike = false;
};

// A branch that was compared though not taken.
struct ForcedBranch {
  const Graph* ours;
  const Graph* theirs;
  std::vector<Datum> outputs;
};

struct Lockstep {
  // One for each pair of outputs. They are what the graphs give on their own only if both flags below are
  // false.
  std::vector<Datum> expected;
  std::vector<Datum> actual;
  bool was_resynced = false;        // the second graph continued from a value that was not its own
  bool has_made_up_values = false;  // random ones, or stand-ins

  std::vector<Divergence> divergences;        // in the order of the run
  std::optional<Problem> failure;             // of the second graph
  std::optional<Problem> cause;               // the failure, or the first divergence that reaches an output
  std::optional<Problem> untaken_difference;  // in a branch that the sample does not take
  Feeds forwarded;                            // the values of the forwarded inputs
  int64_t compared_values = 0;
  std::vector<Problem> gaps;  // what could not be compared, and why
  std::vector<ForcedBranch> forced_branches;
};

// An input of the second graph that takes a value of the first.
struct ForwardedInput {
  const Value* input;
  const Value* source;
};

struct LockstepSide {
  Runner& runner;
  const Graph& graph;
  Bindings given;
  Values outputs;  // paired by position with the other's
  std::vector<ForwardedInput> forwarded;
};

Problem failure_of_second(const Error& error);

// Fails where the first graph does.
Lockstep run_in_lockstep(LockstepSide first, LockstepSide second, const LockstepRules& rules);

}  // namespace nnferry
