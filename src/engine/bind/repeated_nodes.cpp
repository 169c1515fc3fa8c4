// The layers of a network repeat each other, so most nodes can take their shapes from an earlier one.

#include "engine/bind/repeated_nodes.h"

#include <algorithm>

#include "engine/bind/stage_builder.h"

namespace nnferry::engine {
namespace {

// Per operator. The limit keeps the search linear in the size of the graph.
constexpr size_t kMaxInferredNodes = 16;

bool is_same_attribute(const Attribute& a, const Attribute& b) {
  return a.tensors.empty() && a.sparse_tensors.empty() && a.types.empty() && a.graphs.empty() &&
         a.reference.empty() && b.reference.empty() && a.type == b.type && a.name == b.name &&
         a.ints == b.ints && a.floats == b.floats && a.strings == b.strings;
}

// The values of such a tensor cannot affect a shape: the longest float operand that does, Resize's roi, has
// two for each axis.
bool is_weight(const Tensor& tensor) {
  return tensor.dtype() == DType::kFloat && tensor.size() > 2 * kMaxRank;
}

}  // namespace

bool has_same_attributes(const Node& a, const Node& b) {
  return std::ranges::equal(a.attributes(), b.attributes(), is_same_attribute);
}

bool StageBuilder::try_repeat_inference(const Node& node, std::span<const Bound* const> inputs) {
  if (node.outputs().size() != 1 || !node.output()) return false;
  for (const InferredNode& earlier : inferred_nodes_[node.schema]) {
    const Bound& result = *earlier.result;
    const auto is_alike = [&](const Bound* a, const Bound* b) {
      if (a == b) return true;
      if (!a || !b || a->dtype != b->dtype || a->shape != b->shape || !a->known != !b->known) return false;
      return !a->known || (!result.known && is_weight(*a->known)) || identical(*a->known, *b->known);
    };
    if (std::ranges::equal(inputs, earlier.inputs, is_alike) && has_same_attributes(node, *earlier.node)) {
      bound_[node.output()] = Bound{result.dtype, result.shape, result.known};
      return true;
    }
  }
  return false;
}

void StageBuilder::remember_inference(const Node& node, std::span<const Bound* const> inputs) {
  if (node.outputs().size() != 1 || !node.output()) return;
  std::vector<InferredNode>& earlier_nodes = inferred_nodes_[node.schema];
  if (earlier_nodes.size() == kMaxInferredNodes) earlier_nodes.pop_back();
  earlier_nodes.insert(earlier_nodes.begin(), {&node, {inputs.begin(), inputs.end()}, &bound(node.output())});
}

}  // namespace nnferry::engine
