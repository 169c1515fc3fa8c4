#include "verify/work_limits.h"

#include "ir/traversal.h"

namespace nnferry {
namespace {

constexpr double kWorkOfOneNode = 1e9;
constexpr double kWorkOfAllNodes = 2e10;
constexpr double kRunsOfANode = 50;

double stored_elements(const Graph& graph) {
  double count = 0;
  for (const Value* weight : graph.initializers()) {
    if (weight->initializer) count += static_cast<double>(weight->initializer->tensor.size());
  }
  return count;
}

}  // namespace

WorkBudget verification_budget(const Model& model) {
  double weights = stored_elements(*model.graph);
  double nodes = 0;
  for_each_node(model, [&](const Node& node) {
    ++nodes;
    for (const Attribute& attribute : node.attributes()) {
      for (const StoredTensor& stored : attribute.tensors)
        weights += static_cast<double>(stored.tensor.size());
    }
    for (const Graph* body : node.subgraphs()) weights += stored_elements(*body);
  });
  const double for_weights = kPassesOverOperands * weights;
  return WorkBudget(kWorkOfAllNodes + 4 * for_weights + nodes * kRunsOfANode * kWorkOfAStep,
                    kWorkOfOneNode + for_weights);
}

}  // namespace nnferry
