// Chains of Relu and Clip.
#include <algorithm>
#include <limits>

#include "simplify/pass.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

using Limits = std::numeric_limits<float>;

struct Bounds {
  float low;
  float high;
};

// Where a Clip states no bound, it still makes an infinity finite.
Bounds bounds_of(const Node& node) {
  if (node.is("Relu")) return {0, Limits::infinity()};
  const NodeOperands op(node);
  return {static_cast<float>(op.real("min", Limits::lowest())),
          static_cast<float>(op.real("max", Limits::max()))};
}

void merge_clips(Edit& edit) {
  const Node& node = edit.node();
  if (!is_any_of(node, {"Relu", "Clip"})) return;
  Value* input = node.input(0);
  const Node* inner = input->producer();
  if (inner == nullptr || !is_any_of(*inner, {"Relu", "Clip"})) return;
  if (node.is("Relu") && inner->is("Relu")) {
    edit.replace_with({input});
    return;
  }
  if (input->fact.dtype != DType::kFloat) return;
  const Bounds first = bounds_of(*inner);
  const Bounds second = bounds_of(node);
  const bool ordered = first.low <= first.high && second.low <= second.high;  // and none is NaN
  if (!ordered) return;
  const float low = std::clamp(first.low, second.low, second.high);
  const float high = std::clamp(first.high, second.low, second.high);
  if (low == first.low && high == first.high) {
    edit.replace_with({input});
  } else if (sole_producer(input) != nullptr) {
    edit.replace_with({edit.op_with_operands("Clip", inner->input(0),
                                             {{"min", Tensor::scalar(low)}, {"max", Tensor::scalar(high)}})});
  }
}

}  // namespace

Pass clips_pass() {
  return {.name = "clips", .summary = "Merges chains of Relu and Clip", .rule = merge_clips};
}

}  // namespace nnferry::simplify
