#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/budget.h"
#include "base/tensors/datum.h"
#include "engine/precision.h"
#include "ir/model.h"

namespace nnferry {

struct SessionOptions {
  int threads = 0;         // 0: as many as the process may use
  int64_t max_memory = 0;  // in bytes; 0: the budget of the thread that makes the session
  EnginePrecision precision = EnginePrecision::kFloat32;
};

struct StepProfile {
  std::string node;
  std::string op;  // fused operators are joined by "+"
  std::string kernel;
  double milliseconds = 0;
  double flops = 0;        // 0 where it is not known
  bool reference = false;  // no optimized kernel applied
  std::string reason;      // why not; empty for any other step
};

struct Profile {
  std::vector<StepProfile> steps;
  // Errors after which the engine went on in another, perhaps slower way.
  std::vector<std::string> notes;
};

// Runs a model on the optimized kernels, and on the reference kernels where there are none. It accepts and
// refuses what the interpreter does. Several threads may run one session at once.
class Session {
 public:
  explicit Session(std::shared_ptr<const Model> model, SessionOptions options = {});
  ~Session();
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;

  // The outputs, in the graph's order.
  std::vector<Datum> run(const Feeds& feeds) const;
  // One timed run.
  Profile profile(const Feeds& feeds) const;
  int threads() const;
  // The one asked for, or float32 where the processor lacks the instructions.
  EnginePrecision precision() const;

 private:
  class State;
  MemoryBudget memory_;
  std::unique_ptr<State> state_;
};

}  // namespace nnferry
