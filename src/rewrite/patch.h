#pragma once

#include "rewrite/builder.h"

namespace nnferry {

// Builds the replacement of one node. Unless `replace_with` is reached, the graph ends as it was.
class Patch : public Builder {
 public:
  Patch(const Model& model, Node& node, int opset);
  ~Patch();
  Patch(const Patch&) = delete;
  Patch& operator=(const Patch&) = delete;

  Node& node() const { return node_; }
  bool applied() const { return applied_; }
  // Once applied: the nodes that it added.
  const std::vector<Node*>& added_nodes() const { return made_nodes_; }

  // One value for each output of the node; null or absent where that output is unused. New values take over
  // the outputs' names and declarations. Erases the node and whatever only it used, and returns the nodes
  // added.
  std::vector<Node*> replace_with(Values replacements);

 private:
  bool was_made_here(const Value* value) const;
  void erase_made();

  Node& node_;
  bool applied_ = false;
};

}  // namespace nnferry
