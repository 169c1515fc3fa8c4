#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "ir/attribute.h"
#include "ir/value.h"
#include "schema/schema.h"

namespace nnferry {

class Node {
 public:
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  std::string op_type;
  std::string domain;  // as the file spells it
  std::string overload;
  std::string name;
  Annotations annotations;
  // The operator's version in force. Null for an unknown operator or a call of a local function.
  const Schema* schema = nullptr;

  // Whether this is the named operator of the default domain.
  bool is(std::string_view standard_op) const {
    return schema && schema->domain.empty() && op_type == standard_op;
  }
  Graph& graph() const { return *graph_; }
  bool erased() const { return erased_; }
  // For messages: "node 'head/sum' (ReduceSum-13)". An unnamed node goes by its first output.
  std::string label() const;
  Place place() const;

  // An omitted input or output is null, and so is a position beyond the last.
  std::span<Value* const> inputs() const { return inputs_; }
  Value* input(size_t position) const { return position < inputs_.size() ? inputs_[position] : nullptr; }
  void set_input(size_t position, Value* value);  // the list grows as needed
  void set_inputs(const Values& values);

  std::span<Value* const> outputs() const { return outputs_; }
  Value* output(size_t position = 0) const {
    return position < outputs_.size() ? outputs_[position] : nullptr;
  }
  Value* add_output(std::string output_name);  // an empty name omits it
  void keep_outputs(size_t count);             // the others must be unused

  const Attributes& attributes() const { return attributes_; }
  const Attribute* attribute(std::string_view attribute_name) const;
  void add_attribute(Attribute attribute);
  void set_attribute(Attribute attribute);  // replaces one of the same name
  void remove_attribute(std::string_view attribute_name);
  std::vector<Graph*> subgraphs() const;

 private:
  friend class Graph;
  explicit Node(Graph* graph) : graph_(graph) {}
  void adopt_graphs(const Attribute& attribute);

  Graph* graph_;
  Node* previous_ = nullptr;
  Node* next_ = nullptr;
  bool erased_ = false;
  Values inputs_;
  std::vector<size_t>
      use_slots_;  // where each input's Use lies in its value's list, for removal in constant time
  Values outputs_;
  Attributes attributes_;
};

}  // namespace nnferry
