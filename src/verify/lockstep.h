#pragma once

// Runs two graphs side by side on one sample. Values of one name are twins, and so are paired outputs.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "verify/compare.h"
#include "verify/runner.h"

namespace nnferry {

// When the second graph goes on from the first one's value instead of its own.
enum class Resync {
  kNever,
  kWhereClose,
  kWhereUsedAlike,  // also where they differ, if the same operators read both
};

struct LockstepRules {
  Resync resync = Resync::kWhereClose;
  bool strict =
      true;  // whether twins differ as soon as they are not close, or only past the default tolerance
  // Makes up an output of a node that cannot run; omitted where it cannot.
  std::function<Datum(const Value&)> stand_in;
};

struct Divergence {
  std::string value;
  Problem problem;
  bool used_alike = false;
  bool overflows = false;  // the first model's value holds an infinity or a NaN
};

struct OutputResult {
  Datum expected;
  std::optional<Comparison> comparison;  // absent where it could not be computed
};

struct Lockstep {
  std::vector<OutputResult> outputs;    // one for each pair
  std::vector<Divergence> divergences;  // in the order of the run
  // The first divergence that reaches an output, or the failure of the second graph.
  std::optional<Problem> cause;
  Feeds borrowed;  // what the loans gave
  int64_t compared_values = 0;
  std::vector<std::string> gaps;            // what could not be compared, and why
  std::vector<const Graph*> forced_bodies;  // branches of the first model that were compared though not taken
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

// Fails where the first graph does.
Lockstep run_in_lockstep(Contender first, Contender second, const LockstepRules& rules);

}  // namespace nnferry
