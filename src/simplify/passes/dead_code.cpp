#include "rewrite/dead_code.h"

#include "ir/traversal.h"
#include "simplify/pass.h"

namespace nnferry::simplify {
namespace {

int64_t count_nodes(const Graph& graph) {
  int64_t count = 0;
  for_each_node(graph, [&](const Node&) { ++count; });
  return count;
}

bool erase_unused(const Model&, Graph& graph, const Options& /*options*/) {
  if (graph.parent() != nullptr) return false;  // the outermost graph takes care of those inside it
  const int64_t before = count_nodes(graph);
  erase_dead_code(graph);
  return count_nodes(graph) < before;
}

}  // namespace

Pass dead_code_pass() {
  return {.name = "dead-code",
          .summary = "Removes nodes and weights that no output needs",
          .whole_graph = erase_unused};
}

}  // namespace nnferry::simplify
