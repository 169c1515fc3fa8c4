#include "verify/outputs/dataflow.h"

#include <algorithm>
#include <unordered_map>

#include "ir/traversal.h"
#include "ops/traits/query.h"
#include "verify/rounding/jitter.h"
#include "verify/runs/runner.h"

namespace nnferry {
namespace {

void add_fixed_values(const Graph& graph, ValueSet& fixed) {
  for (const Value* weight : graph.initializers()) fixed.insert(weight);
  for (const Node* node : sorted_nodes(graph)) {
    for (const Graph* body : node->subgraphs()) add_fixed_values(*body, fixed);
    const Values operands = dependencies_of(*node);
    const bool reads_only_fixed =
        std::ranges::all_of(operands, [&](const Value* operand) { return fixed.contains(operand); });
    // A shape with an unknown size, such as that of NonZero's output, may depend on the elements of the
    // inputs.
    const bool reads_known_shape = has_class(*node, OpClass::kReadsOnlyShape) && !operands.empty() &&
                                   operands.front()->fact.shape &&
                                   (operands.front()->is_input() ||
                                    std::ranges::none_of(*operands.front()->fact.shape, &Dim::has_unknown));
    for (const Value* output : node->outputs()) {
      if (output == nullptr) continue;
      if (output->fact.constant || reads_known_shape || (reads_only_fixed && !is_random(*node)))
        fixed.insert(output);
    }
  }
}

DType coarser(DType a, DType b) { return unit_roundoff(b) > unit_roundoff(a) ? b : a; }

DType coarsest_output(const Node& node) {
  DType coarsest = DType::kFloat;
  for (const Value* output : node.outputs()) {
    if (output != nullptr) coarsest = coarser(coarsest, output->fact.dtype);
  }
  return coarsest;
}

}  // namespace

ValueSet fixed_values(const Graph& graph) {
  ValueSet fixed;
  add_fixed_values(graph, fixed);
  return fixed;
}

std::vector<DType> coarsest_types(const Graph& graph, const Values& ends) {
  std::unordered_map<const Node*, DType> of_nodes;
  const auto of_value = [&](const Value* value) {
    const auto entry = of_nodes.find(value->producer());
    return entry != of_nodes.end() ? entry->second : coarser(DType::kFloat, value->fact.dtype);
  };
  for (const Node* node : sorted_nodes(graph)) {
    DType coarsest = coarsest_output(*node);
    for (const Value* operand : dependencies_of(*node)) coarsest = coarser(coarsest, of_value(operand));
    for (const Graph* body : node->subgraphs())
      for_each_node(*body, [&](const Node& inner) { coarsest = coarser(coarsest, coarsest_output(inner)); });
    of_nodes[node] = coarsest;
  }
  std::vector<DType> types;
  for (const Value* end : ends) types.push_back(of_value(end));
  return types;
}

}  // namespace nnferry
