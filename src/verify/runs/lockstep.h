#pragma once

// Runs two graphs side by side on one sample. Values of one name are twins, and so are paired outputs.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "verify/outputs/compare.h"
#include "verify/runs/runner.h"

namespace nnferry {

// When the second graph goes on from the first one's value instead of its own.
enum class Resync {
  kWhereClose,
  kWhereUsedAlike,  // also where they differ, if the same operators read both
};

struct LockstepRules {
  Resync resync = Resync::kWhereClose;
  // Whether twins differ as soon as they are not close, or only past the default tolerance.
  bool strict = true;
  std::optional<Tolerance> loose;  // in place of both, between models that are not meant to be exact
  // Makes up an output of a node that cannot run; omitted where it cannot.
  std::function<Datum(const Value&)> stand_in;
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
  // One for each pair of outputs. They are the graphs' own only if neither of the two flags below is set.
  std::vector<Datum> expected;
  std::vector<Datum> actual;
  bool has_joined = false;          // the second graph went on from a value of the first that was not its own
  bool has_made_up_values = false;  // random ones, or stand-ins

  std::vector<Divergence> divergences;        // in the order of the run
  std::optional<Problem> failure;             // of the second graph
  std::optional<Problem> cause;               // that, or the first divergence that reaches an output
  std::optional<Problem> untaken_difference;  // in a branch that the sample does not take
  Feeds borrowed;                             // what the loans gave
  int64_t compared_values = 0;
  std::vector<Problem> gaps;  // what could not be compared, and why
  std::vector<ForcedBranch> forced_branches;
};

// An input of the second graph that takes a value of the first.
struct Loan {
  const Value* input;
  const Value* source;
};

struct Contender {
  Runner& runner;
  const Graph& graph;
  Bindings given;
  Values outputs;  // paired by position with the other's
  std::vector<Loan> borrowed;
};

Problem failure_of_second(const Error& error);

// Fails where the first graph does.
Lockstep run_in_lockstep(Contender first, Contender second, const LockstepRules& rules);

}  // namespace nnferry
