#pragma once

#include <optional>
#include <vector>

#include "verify/runs/runner.h"
#include "verify/runtimes/runtime_trial.h"

namespace nnferry {

using NodeList = std::vector<const Node*>;

// Runs parts of a model's main graph in a real runtime. They are fed with, and compared to, the values that
// the reference interpreter computes for one sample.
class PieceRunner {
 public:
  // The facts of the model must be set. Fails if it rejects the sample.
  PieceRunner(RealRuntime& runtime, const Model& model, const Feeds& sample, std::optional<double> tolerance);

  // The nodes that depend on an input, in topological order. A piece includes any others that it needs.
  const NodeList& nodes() const { return nodes_; }
  int run_count() const { return run_count_; }

  // Nothing if the runtime computes these nodes rightly, or if they cannot be fed.
  std::optional<RuntimeFailure> failure_of(const NodeList& piece);

 private:
  Port port_for(const Value& value, Value* copy) const;
  Datum value_of(const Value* value) const;

  RealRuntime& runtime_;
  const Model& model_;
  std::optional<double> tolerance_;
  NodeList nodes_;
  Bindings values_;  // all that depend on an input
  int run_count_ = 0;
};

}  // namespace nnferry
