#pragma once

#include <optional>

#include "engine/lowering/strided.h"
#include "runtime/steps/attention/attend.h"

namespace nnferry::engine {

struct StridedSlot {
  runtime::Slot slot;
  Strided layout;
};

// The operands of one step of attention. The leading axes of all broadcast to those of the output.
struct AttentionOperands {
  StridedSlot queries;
  StridedSlot keys;  // transposed: [..., size, keys]
  StridedSlot values;
  StridedSlot mask;
  StridedSlot penalties;
  StridedSlot sinks;
  Strided output;
  // See runtime::Attend.
  runtime::Slot valid_keys;
  runtime::Slot first_queries;
  int64_t past = 0;
  int64_t covered_keys = kernels::Attention::kAllKeys;
  bool grows = false;

  // Sets the sizes of `attention`. The step writes the operation's first result.
  void add_step(StageBuilder& stage, kernels::Attention attention) const;
  // The same for an operator's operands, which are [batch, heads, length, size] with keys that are not yet
  // transposed. Neighbouring heads may share their keys and values. The scale defaults to 1 / sqrt(size).
  void add_step_by_groups(StageBuilder& stage, std::optional<double> scale, kernels::Attention attention);
};

// A float mask, with its last axis broadcast to the keys.
StridedSlot mask_for_keys(StageBuilder& stage, const StridedSlot& mask, int64_t keys);
// Floats of that shape, from a bool or int32 mask.
StridedSlot penalties_of(StageBuilder& stage, const Value* mask, runtime::MaskPenalties::Form form,
                         const Ints& shape, float penalty);

}  // namespace nnferry::engine
