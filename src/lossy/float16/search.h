#pragma once

#include "lossy/float16/plan.h"

namespace nnferry::lossy {

// A copy of the model in which these of its nodes compute in float16, and the number of Casts that took.
struct Halved {
  Model model;
  int64_t casts = 0;
};
Halved halved_copy(const Model& model, const NodeSet& nodes);

// Those of the plan's float16 nodes that must stay in float32 for the error on the sample to be at most
// `aim`, as a share of each output's scale. They are found by halving the groups that cause most of it.
NodeSet nodes_to_keep(const Model& model, const Plan& plan, const Feeds& sample, double aim);

}  // namespace nnferry::lossy
