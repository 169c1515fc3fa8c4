#pragma once

#include "lossy/float16/plan.h"

namespace nnferry::lossy {

// A copy of the model in which the given nodes compute in float16, and the number of Casts that were added.
struct ConvertedModel {
  Model model;
  int64_t casts = 0;
};
ConvertedModel convert_to_float16(const Model& model, const NodeSet& nodes);

// The nodes that must stay in float32 for the error on the sample to be at most `aim`, relative to each
// output's scale. They are found by bisecting the groups of nodes that cause the most error.
NodeSet nodes_to_keep(const Model& model, const Plan& plan, const Feeds& sample, double aim);

}  // namespace nnferry::lossy
