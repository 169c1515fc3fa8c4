#include "verify/rounding/int8_activations.h"

#include <algorithm>
#include <cmath>

#include "verify/input_analysis/node_constants.h"
#include "verify/rounding/jitter.h"

namespace nnferry {

bool allows_int8_activations(const Node& node) {
  constexpr int64_t kInt8Level = 4;
  if (node.schema == nullptr || node.schema->attribute("accuracy_level") == nullptr) return false;
  // QMoE has no float kernel for blocks of 8 bits.
  return integer_attribute(node, "accuracy_level", 0) == kInt8Level ||
         (integer_attribute(node, "expert_weight_bits", 0) == 8 &&
          integer_attribute(node, "block_size", 0) > 0);
}

bool allows_int8_activations(const Graph& graph) {
  for (const Node& node : graph.nodes()) {
    if (allows_int8_activations(node)) return true;
  }
  return false;
}

Bindings with_rounded_activations(const Node& node, Bindings operands, int perturbation) {
  constexpr float kHighest = 127;
  const auto entry = operands.find(node.input(0));
  if (entry == operands.end() || entry->second.kind() != Kind::kTensor) return operands;
  const Tensor x = entry->second.tensor();
  const int64_t block_size = integer_attribute(node, "block_size", 0);
  if (x.rank() == 0 || block_size <= 0) return operands;
  // The other perturbations round to grids that are shifted by a part of a step.
  const float shift = static_cast<float>(perturbation) / kPerturbations;

  std::vector<float> values = x.as<float>().copy();
  for (int64_t first = 0; first < x.size();) {
    const std::span block =
        std::span(values).subspan(first, std::min(block_size, x.dim(-1) - first % x.dim(-1)));
    float step = 0;
    for (const float value : block) step = std::max(step, std::abs(value) / kHighest);
    for (float& value : block) {
      if (std::isnormal(step)) value = (std::rint(value / step + shift) - shift) * step;
    }
    first += std::ssize(block);
  }
  entry->second = Tensor::of(x.shape(), std::move(values)).cast(x.dtype());
  return operands;
}

}  // namespace nnferry
