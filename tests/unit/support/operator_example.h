#pragma once

// A small runnable node for an operator, for tests that sweep the registry.

#include <functional>
#include <vector>

#include "ir/model.h"
#include "ops/traits/query.h"

namespace nnferry {

// The newest version of each operator that is not random and whose traits are wanted.
std::vector<const Schema*> deterministic_operators(const std::function<bool(const Traits&)>& is_wanted);

class OperatorExample {
 public:
  // Unless the operator has a row in operator_example.cpp, every input has the shape [2,3,4].
  explicit OperatorExample(const Schema& schema);
  // Whether the operator has a row, or accepts those inputs.
  static bool exists(const Schema& schema);

  const Node& node() const { return *model_.graph->output(0)->producer(); }
  const std::vector<Tensor>& inputs() const { return inputs_; }

  // The first output of the reference kernel.
  Tensor run(const std::vector<Tensor>& inputs) const;
  Tensor result() const { return run(inputs_); }

 private:
  Model model_;
  std::vector<Tensor> inputs_;
};

}  // namespace nnferry
