#pragma once

#include "engine/lowering/strided.h"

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
  runtime::Slot valid_keys;
  Strided output;
  int64_t past = 0;

  // Sets the sizes of `attention`. The step writes the operation's first result.
  void add_step(StageBuilder& stage, kernels::Attention attention) const;
};

}  // namespace nnferry::engine
