#pragma once

#include <vector>

#include "simplify/freeing/batch/batch.h"

namespace nnferry::simplify {

// An axis of a reshaped value that can hold the samples.
struct ReshapePlace {
  int64_t axis;
  // With one sample, a Reshape can stand for a Transpose of the batch axis, and simplifiers write it so.
  bool transposes = false;
};

// The places for the samples in the result of a Reshape or a similar node, the likeliest first. The result's
// old shape must be known. `target` has the sizes that the node states, if any.
std::vector<ReshapePlace> places_after_reshape(const Batch& batch, const Node& node,
                                               const std::vector<Dim>& target);

// The product of all sizes in front of the samples.
Dim elements_ahead(const Batch& batch, const Value* value);

}  // namespace nnferry::simplify
