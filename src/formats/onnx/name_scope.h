#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/graph.h"

namespace nnferry {

// Turns the names in a file into the values of one graph, in a single pass. A use refers to the latest
// definition before it, in this graph or around it; failing that, to the next one after it; failing that, to
// a value that stays undefined. A name that is defined twice gives two values.
class NameScope {
 public:
  // Fails if graphs are nested deeper than kMaxGraphDepth.
  explicit NameScope(Graph& graph, NameScope* outer = nullptr);

  Graph& graph() const { return graph_; }

  // An input and an initializer of one name are one value, whichever comes first.
  void add_input(std::string_view name, Declaration declared = {});
  void add_initializer(StoredTensor stored);  // under `stored.name`
  void add_initializer(SparseTensor stored);  // under `stored.values.name`

  // The value for a node's input; null for "".
  Value* use(std::string_view name);
  // Call this after the node's inputs and subgraphs are read, since they cannot see its outputs.
  void add_node_output(Node& node, std::string_view name);

  // These two may come at any time, and take effect in `close`.
  void add_output(std::string_view name, Declaration declared = {});
  void add_value_info(std::string_view name, Declaration declared);

  // Call once, at the end of the graph.
  void close();

 private:
  using ValuesByName = std::unordered_map<std::string, Value*>;

  Value* find_local(const std::string& name) const;
  Value* resolve(const std::string& name);
  Value* define(Value* value);
  Value* value_to_initialize(const std::string& name);

  Graph& graph_;
  NameScope* outer_;
  int depth_;
  ValuesByName defined_;
  ValuesByName forward_references_;  // stand-ins for names that were used before any definition
  std::vector<StrayDeclaration> outputs_;
  std::vector<StrayDeclaration> value_infos_;
};

}  // namespace nnferry
