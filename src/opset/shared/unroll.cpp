#include "opset/shared/unroll.h"

#include <algorithm>

#include "analysis/inference.h"
#include "ir/traversal.h"

namespace nnferry::opset {
namespace {

bool is_known_true(const Value* value) { return single_integer(value).value_or(0) != 0; }

// This and the next function return zero if the number of iterations is not known.
int64_t known_steps_of_loop(const Node& loop, const Graph& body) {
  const bool stays_true = !body.outputs().empty() && is_known_true(body.output(0));
  const bool never_breaks = loop.input(1) == nullptr || (is_known_true(loop.input(1)) && stays_true);
  return never_breaks ? single_integer(loop.input(0)).value_or(0) : 0;
}

int64_t known_steps_of_scan(const Node& scan) {
  const Value* scanned = scan.input(scan.inputs().size() - 1);
  const bool scans_first_axis = scan.schema->version >= 9 && scan.attribute("scan_input_axes") == nullptr;
  if (!scans_first_axis || scanned == nullptr) return 0;
  const Shape shape = scanned->fact.shape.value_or(Shape());
  return shape.empty() ? 0 : shape.front().constant().value_or(0);
}

}  // namespace

double least_written_nodes(const Node& node, const Target& target) {
  const bool is_loop = node.is("Loop") || node.is("Scan");
  if (!is_loop || target.has(node.op_type) || node.subgraphs().empty()) return 1;
  const Graph& body = *node.subgraphs().front();
  const int64_t steps = node.is("Loop") ? known_steps_of_loop(node, body) : known_steps_of_scan(node);
  double for_each_step = 0;
  for (const Node& inner : body.nodes()) for_each_step += least_written_nodes(inner, target);
  return static_cast<double>(std::clamp<int64_t>(steps, 0, kMaxUnrolledSteps)) * for_each_step;
}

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
    // A size that the subgraph declares by name may differ from one copy to the next, so the declarations are
    // dropped.
    for (Value* output : copy.outputs()) {
      if (output != nullptr && copy.schema != nullptr) output->declared.reset();
    }
    infer_facts(r.model(), copy);
  }
  return outputs;
}

}  // namespace nnferry::opset
