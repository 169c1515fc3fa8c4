#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/fact.h"
#include "ir/stored_tensor.h"
#include "ir/type.h"

namespace nnferry {

class Graph;
class Node;

// The node may lie in a subgraph of the value's graph.
struct Use {
  Node* node;
  int position;
};

// A graph input, an initializer or a node's output. A broken model may also use a value that is none of them.
class Value {
 public:
  Value(const Value&) = delete;
  Value& operator=(const Value&) = delete;

  const std::string& name() const { return name_; }
  void rename(std::string name);

  Graph& graph() const { return *graph_; }
  Node* producer() const { return producer_; }
  std::span<const Use> uses() const { return uses_; }  // in no particular order

  bool is_input() const { return is_input_; }
  bool is_output() const { return !output_of_.empty(); }  // of its graph or of a subgraph
  bool is_used() const { return !uses_.empty() || is_output(); }
  bool has_initializer() const { return initializer != nullptr || sparse_initializer != nullptr; }
  bool is_defined() const { return producer_ != nullptr || is_input_ || has_initializer(); }

  // The initializer as a dense tensor. On a graph input it may be only a default, so use `fact.constant` to
  // test for a constant.
  Tensor initial_tensor() const;

  // Redirects every use and every graph output. Names stay as they are: see Patch for keeping them.
  void replace_uses_with(Value* other);

  Fact fact;
  std::shared_ptr<const Declaration> declared;  // its entry in `value_info`, if any
  std::shared_ptr<const StoredTensor> initializer;
  std::shared_ptr<const SparseTensor> sparse_initializer;

 private:
  friend class Graph;
  friend class Node;
  Value(Graph* graph, std::string name) : graph_(graph), name_(std::move(name)) {}

  Graph* graph_;
  std::string name_;
  Node* producer_ = nullptr;
  bool is_input_ = false;
  std::vector<Use> uses_;
  std::vector<Graph*> output_of_;
};

using Values = std::vector<Value*>;

}  // namespace nnferry
