#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ir/model.h"

namespace nnferry {

// Adds standard operators of one opset to a graph. It names their values and infers their facts as it goes,
// so a node that cannot work fails where it is written.
class Builder {
 public:
  // Nodes go before `before`, or at the end.
  Builder(const Model& model, Graph& graph, int opset, Node* before = nullptr)
      : model_(model), graph_(graph), opset_(opset), before_(before) {}

  const Model& model() const { return model_; }
  Graph& graph() const { return graph_; }
  int opset() const { return opset_; }

  // What is made from now on is named "scope/Op".
  void set_scope(std::string scope) { scope_ = std::move(scope); }

  // A null input is omitted.
  Value* op(const std::string& op_type, const Values& inputs, Attributes attributes = {});
  Values op_with_outputs(size_t count, const std::string& op_type, const Values& inputs,
                         Attributes attributes = {});
  // An operator as another opset defines it. The caller must then convert it to the model's opset.
  Value* op_at(int opset, const std::string& op_type, const Values& inputs, Attributes attributes = {});

  // Copies the graph's contents here, with `inputs` for its own. Returns the copies of its outputs.
  Values inline_graph(const Graph& body, const Values& inputs);

  Value* input(const std::string& name, const Fact& fact);
  // Declared with its fact.
  void output(Value* value);

  // An initializer, or a Constant node inside a function. Small unnamed constants are shared.
  Value* constant(const Tensor& tensor, const std::string& name = {});
  Value* ints(Ints values) { return constant(Tensor::vector(std::move(values))); }
  Value* integer(int64_t value) { return constant(Tensor::scalar(value)); }
  Value* scalar(double value, DType dtype) { return constant(Tensor::scalar(value).cast(dtype)); }
  Value* scalar_like(double value, const Value* other) { return scalar(value, dtype(other)); }

  // A subgraph for If, Loop or Scan: `build` adds its inputs and nodes, and returns its outputs.
  std::shared_ptr<Graph> subgraph(const std::string& name, const std::function<Values(Builder&)>& build);

  // These throw an "unsupported" error if inference has not determined the answer.
  static DType dtype(const Value* value);
  static const Shape& shape(const Value* value);
  static int64_t rank(const Value* value) { return std::ssize(shape(value)); }
  static Dim dim(const Value* value, int64_t axis) { return shape(value)[normalize_axis(axis, rank(value))]; }

 protected:
  // `place` adds a node without outputs. `infer_placed` infers them, or erases the node and fails.
  Node& place(const Schema& schema, const Values& inputs, Attributes attributes);
  void infer_placed(Node& node);

  // In the order of creation.
  std::vector<Node*> made_nodes_;
  Values made_initializers_;

 private:
  std::string fresh_name(const std::string& what);
  bool is_in_function() const;
  Values add(int opset, size_t count, const std::string& op_type, const Values& inputs,
             Attributes attributes);

  const Model& model_;
  Graph& graph_;
  int opset_;
  Node* before_;
  std::string scope_;
  std::map<std::string, Value*> small_constants_;
};

}  // namespace nnferry
