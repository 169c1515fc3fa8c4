#pragma once

#include <vector>

#include "ir/graph.h"

namespace nnferry::opset {

// A stretch of a graph's nodes. Its bounds lie outside it, so they stay while it is rewritten.
struct Region {
  const Graph* graph;
  Node* after = nullptr;   // null: from the first node on
  Node* before = nullptr;  // null: up to the last

  std::vector<Node*> nodes() const;
  void erase_unused() const;
};

// Lets a node be rewritten, any number of times, and then undoes all that unless it is accepted. The node
// stays in the graph, unused, while a copy takes over its users and is rewritten in its place.
class Trial {
 public:
  explicit Trial(Node& original);
  ~Trial();
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  Node& copy() const { return *copy_; }
  // The nodes that now stand for the original.
  const Region& region() const { return region_; }
  void accept();

 private:
  struct GraphOutput {
    Graph* graph;
    size_t position;
  };
  struct Users {
    Value* value;
    std::vector<Use> uses;
    std::vector<GraphOutput> outputs;
  };
  static void find_outputs(Graph& graph, Users& users);

  Node& original_;
  Node* copy_;
  Region region_;
  std::vector<Users> users_;
  bool accepted_ = false;
};

}  // namespace nnferry::opset
