#pragma once

#include <span>
#include <vector>

#include "base/error.h"
#include "base/tensors/datum.h"
#include "ir/fact.h"

namespace nnferry {

class Graph;

// How a control-flow operator runs its subgraphs. The interpreter implements it.
class SubgraphRunner {
 public:
  virtual std::vector<Datum> run(const Graph& graph, std::vector<Datum> inputs) = 0;

 protected:
  ~SubgraphRunner() = default;
};

// What an operator's `eval` works on: the data of its inputs, and what `infer` has found for its outputs.
class Eval {
 public:
  Eval(std::span<const Datum> inputs, const std::vector<Fact>& inferred, SubgraphRunner* subgraphs)
      : inputs_(inputs), inferred_(inferred), subgraphs_(subgraphs), outputs_(inferred.size()) {}

  size_t input_count() const { return inputs_.size(); }
  bool has_input(size_t position) const { return position < inputs_.size() && !inputs_[position].omitted(); }
  const Datum& datum(size_t position) const;
  const Tensor& input(size_t position) const { return datum(position).tensor(); }

  size_t output_count() const { return outputs_.size(); }
  DType output_dtype(size_t output) const { return inferred_[output].dtype; }
  Ints output_shape(size_t output) const;

  // Casts a tensor to the inferred element type, so an operator can compute in higher precision and round
  // only once. An output that the node does not have is ignored.
  void set(size_t output, Datum value);
  // As above, in the inferred shape.
  template <class T>
  void set(size_t output, std::vector<T> values) {
    if (output < outputs_.size()) set(output, Tensor::of(output_shape(output), std::move(values)));
  }

  std::vector<Datum> run(const Graph& graph, std::vector<Datum> inputs);

  std::vector<Datum>& outputs() { return outputs_; }

 private:
  std::span<const Datum> inputs_;
  const std::vector<Fact>& inferred_;
  SubgraphRunner* subgraphs_;
  std::vector<Datum> outputs_;
};

}  // namespace nnferry
