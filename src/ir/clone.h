#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "ir/model.h"

namespace nnferry {

// Copies nodes and graphs. Weights are shared, not copied.
class Cloner {
 public:
  Cloner() = default;
  // References to the function's attributes take the values that `call` gives them.
  Cloner(const Function& function, const Node& call) : function_(&function), call_(&call) {}

  // Copies get names that are fresh in their new graph, starting with `prefix`.
  void rename_with(std::string prefix) { prefix_ = std::move(prefix); }
  // Uses of `original` become uses of `copy`, or omitted inputs if that is null. Unmapped values are used as
  // they are.
  void map(const Value* original, Value* copy) { copies_[original] = copy; }
  Value* copy_of(Value* original) const;

  // Copies the initializers and nodes of `from` and inserts them before `before`. Map its inputs first.
  std::vector<Node*> copy_contents(const Graph& from, Graph& into, Node* before = nullptr);
  // Copies all of `from` into an empty graph, leaving out inputs that are mapped to null.
  void copy_graph(const Graph& from, Graph& into);
  Attribute copy_attribute(const Attribute& attribute, Graph& parent);

 private:
  Value* copy_value(const Value& original, Value* copy);
  Value* copy_once(Value* original, Graph& into);
  std::string name_in(Graph& into, const Value& original) const;
  void copy_attributes(const Node& from, Node& into);

  const Function* function_ = nullptr;
  const Node* call_ = nullptr;
  std::optional<std::string> prefix_;
  std::unordered_map<const Value*, Value*> copies_;
};

Model clone(const Model& model);

// The function's body for one call: attributes filled in, and only those inputs that the call gives.
std::unique_ptr<Graph> instantiate(const Function& function, const Node& call);

}  // namespace nnferry
