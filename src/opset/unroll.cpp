#include "opset/unroll.h"

#include <algorithm>

#include "analysis/inference.h"
#include "ir/traversal.h"

namespace nnferry::opset {

void require_few_steps(int64_t count) {
  if (count > kMaxUnrolledSteps)
    unsupported("it takes {} steps, and at most {} are written out", count, kMaxUnrolledSteps);
}

Values inlined(Rewrite& r, const Node& owner, std::string_view attribute, const Values& inputs) {
  constexpr size_t kMaxNodes = 100'000;
  const std::vector<std::shared_ptr<Graph>>& graphs = owner.attribute(attribute)->graphs;
  if (graphs.empty()) unsupported("'{}' is set by the function's caller", attribute);
  const size_t first = r.added_nodes().size();
  size_t with_subgraphs = 0;
  for_each_node(*graphs.front(), [&](const Node&) { ++with_subgraphs; });
  const size_t copies_so_far = first / std::max<size_t>(graphs.front()->node_count(), 1);
  if (std::max(first, copies_so_far * with_subgraphs) > kMaxNodes)
    unsupported("written out, it takes more than {} nodes", kMaxNodes);
  Values outputs = r.inline_graph(*graphs.front(), inputs);
  for (size_t i = first; i < r.added_nodes().size(); ++i) {
    Node& copy = *r.added_nodes()[i];
    // A size that the subgraph names may differ from one copy to the next.
    for (Value* output : copy.outputs()) {
      if (output != nullptr && copy.schema != nullptr) output->declared.reset();
    }
    infer_facts(r.model(), copy);
  }
  return outputs;
}

}  // namespace nnferry::opset
