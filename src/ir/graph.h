#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/node.h"
#include "ir/value.h"

namespace nnferry {

inline constexpr int kMaxGraphDepth = 64;

// An input or output of a graph.
struct Port {
  Value* value;
  Declaration declared;
};

// An entry of `value_info` that belongs to no value of this graph: a duplicate, or one that names an outer or
// missing value.
struct StrayDeclaration {
  std::string name;
  Declaration declared;
};

// Owns its nodes and values, whose addresses stay valid for its lifetime, also once they are erased.
class Graph {
 public:
  // For a subgraph, `parent` is the enclosing graph, whose values it may capture.
  explicit Graph(Graph* parent = nullptr);
  ~Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  std::string name;
  Annotations annotations;
  std::vector<StrayDeclaration> stray_declarations;

  Graph* parent() const { return parent_; }
  // The outermost graph around this one, or this one.
  Graph& root() { return parent_ != nullptr ? parent_->root() : *this; }
  const Graph& root() const { return parent_ != nullptr ? parent_->root() : *this; }
  Node* owner() const { return owner_; }  // the node that holds this graph as an attribute

  // Visits nodes in their stored order, which need not be topological. The graph may be edited meanwhile:
  // erased nodes are skipped, and nodes inserted after the current one are visited.
  class NodeRange {
   public:
    explicit NodeRange(Node* first) : node_(first) {}
    NodeRange begin() const { return *this; }
    static NodeRange end() { return NodeRange(nullptr); }
    Node& operator*() const { return *node_; }
    NodeRange& operator++();
    bool operator==(const NodeRange&) const = default;

   private:
    Node* node_;
  };
  NodeRange nodes() const { return NodeRange(first_); }
  int64_t node_count() const { return node_count_; }

  // Inserts before `before`, or at the end.
  Node& add_node(std::string op_type, Node* before = nullptr);
  void move_node(Node& node, Node* before);
  // Its outputs must be unused.
  void erase(Node& node);

  // A value that nothing defines yet.
  Value* add_value(std::string value_name);

  const std::vector<Port>& inputs() const { return inputs_; }
  Value* input(size_t position) const { return inputs_[position].value; }
  Declaration& input_declaration(size_t position) { return inputs_[position].declared; }
  void add_input(Value* value, Declaration declared = {});
  void remove_input(size_t position);
  // The inputs that have no default.
  Values required_inputs() const;

  const std::vector<Port>& outputs() const { return outputs_; }
  Value* output(size_t position) const { return outputs_[position].value; }
  Declaration& output_declaration(size_t position) { return outputs_[position].declared; }
  void add_output(Value* value, Declaration declared = {});
  void set_output(size_t position, Value* value);
  void remove_output(size_t position);

  // Dense and sparse, in the order of their addition. Resetting a value's initializer takes it off the list.
  Values initializers() const;
  void set_initializer(Value* value, StoredTensor stored);
  void set_initializer(Value* value, SparseTensor stored);

  // `hint`, or `hint` with a number: a name that no value has in the outermost graph or any graph inside it.
  std::string fresh_name(const std::string& hint);

 private:
  friend class Node;
  friend class Value;
  struct Names;

  void nest_in(Graph& parent, Node* owner);
  void note_name(const std::string& value_name);
  void note_all_names(Names& names) const;
  void link(Node& node, Node* before);
  void unlink(Node& node);

  Graph* parent_;
  Node* owner_ = nullptr;
  std::vector<std::unique_ptr<Value>> values_;
  std::vector<std::unique_ptr<Node>> nodes_;
  Node* first_ = nullptr;
  Node* last_ = nullptr;
  int64_t node_count_ = 0;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  Values initializers_;
  std::unique_ptr<Names> names_;  // in the outermost graph, once a fresh name was asked for
};

}  // namespace nnferry
