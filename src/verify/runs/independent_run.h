#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "verify/outputs/dataflow.h"
#include "verify/runs/runner.h"

namespace nnferry {

// Selects one of the perturbed runs that show how far rounding moves a model's values.
struct Perturbation {
  int number = 0;
  DType precision = DType::kFloat;  // the precision to simulate, unless a value's own is lower
  bool rounds_activations = false;  // to int8, in the nodes that allow it
};

// Runs a graph on its own, without the values of another model.
class IndependentRun {
 public:
  // In every run, `edit` has the last word on the outputs of each node.
  IndependentRun(Runner& runner, const Graph& graph, Editor edit = {})
      : runner_(runner), graph_(graph), edit_(std::move(edit)) {}

  // The `wanted` values of the graph. Those behind a random node or one that cannot run are omitted. Fails
  // where the graph does.
  std::vector<Datum> values(Bindings inputs, const Values& wanted);
  // The same, with the last digits of the inputs and of every computed value changed. All are omitted if
  // that makes the graph fail.
  std::vector<Datum> perturbed_values(Bindings inputs, const Values& wanted, Perturbation perturbation);

  // Whether the test holds for any node of the graph itself.
  bool any_node(Bindings inputs, const std::function<bool(const Evaluation&)>& test);

  const ValueSet& fixed();

 private:
  using Step = std::function<Evaluation(const Node&, Bindings operands)>;
  std::vector<Datum> run(Bindings inputs, const Values& wanted, const Step& step);

  Runner& runner_;
  const Graph& graph_;
  Editor edit_;
  std::optional<ValueSet> fixed_;
};

}  // namespace nnferry
