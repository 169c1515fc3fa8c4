#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ops/core/operands.h"

namespace nnferry {

// How a control-flow operator infers its subgraphs. The inference driver implements it.
class SubgraphInference {
 public:
  // The facts of the outputs given those of the inputs, or nullopt if the subgraph is certain to fail. The
  // values inside the subgraph keep the facts from the last call.
  virtual std::optional<std::vector<Fact>> infer(const Graph& graph, const std::vector<Fact>& inputs) = 0;

 protected:
  ~SubgraphInference() = default;
};

// What an operator's `infer` works on. It runs before every `eval` too, on constant shapes, so it is the one
// place that checks shapes and computes those of the outputs.
class Infer : public Operands {
 public:
  // Each output starts with the kind and element type that the signature implies.
  Infer(const Node& node, std::span<const Fact* const> inputs, SubgraphInference* subgraphs);

  // These ignore an output that the node does not have.
  void set(size_t output, Fact fact);
  void set_dtype(size_t output, DType dtype);
  void set_shape(size_t output, Shape shape);
  // The elements of a small integer or bool output, whose type and constant shape are already set.
  void set_elements(size_t output, std::vector<Dim> elements);

  std::optional<std::vector<Fact>> infer_subgraph(const Graph& graph, const std::vector<Fact>& inputs);

  std::vector<Fact>& outputs() { return outputs_; }

 private:
  SubgraphInference* subgraphs_;
  std::vector<Fact> outputs_;
};

}  // namespace nnferry
