// The layers of a network repeat each other, so most nodes can take their shapes from an earlier one.

#include <algorithm>

#include "engine/bind/stage_builder.h"

namespace nnferry::engine {
namespace {

// For each operator, which keeps the search linear in the size of the graph.
constexpr size_t kMaxPrecedents = 16;

// Only numbers and texts are compared.
bool is_same_attribute(const Attribute& a, const Attribute& b) {
  return a.tensors.empty() && a.sparse_tensors.empty() && a.types.empty() && a.graphs.empty() &&
         a.reference.empty() && b.reference.empty() && a.type == b.type && a.name == b.name &&
         a.ints == b.ints && a.floats == b.floats && a.strings == b.strings;
}

bool has_same_attributes(const Node& a, const Node& b) {
  return std::ranges::equal(a.attributes(), b.attributes(), is_same_attribute);
}

// No shape depends on so many floats: the longest such operand has two for each axis.
bool is_weight(const Tensor& tensor) {
  return tensor.dtype() == DType::kFloat && tensor.size() > 2 * kMaxRank;
}

}  // namespace

bool StageBuilder::try_repeat_inference(const Node& node, std::span<const Bound* const> inputs) {
  if (node.outputs().size() != 1 || !node.output()) return false;
  for (const Precedent& precedent : precedents_[node.schema]) {
    const Bound& result = *precedent.result;
    const auto is_alike = [&](const Bound* a, const Bound* b) {
      if (a == b) return true;
      if (!a || !b || a->dtype != b->dtype || a->shape != b->shape || !a->known != !b->known) return false;
      return !a->known || (!result.known && is_weight(*a->known)) || identical(*a->known, *b->known);
    };
    if (std::ranges::equal(inputs, precedent.inputs, is_alike) &&
        has_same_attributes(node, *precedent.node)) {
      bound_[node.output()] = Bound{result.dtype, result.shape, result.known};
      return true;
    }
  }
  return false;
}

void StageBuilder::remember_inference(const Node& node, std::span<const Bound* const> inputs) {
  if (node.outputs().size() != 1 || !node.output()) return;
  std::vector<Precedent>& precedents = precedents_[node.schema];
  if (precedents.size() == kMaxPrecedents) precedents.pop_back();
  precedents.insert(precedents.begin(), {&node, {inputs.begin(), inputs.end()}, &bound(node.output())});
}

}  // namespace nnferry::engine
