#pragma once

#include "ir/model.h"

namespace nnferry {

// ONNX Runtime and onnx.checker infer every branch, taken or not, and reject a model in which one cannot fit
// its shapes. So declaring a true shape can break a model. This drops the shape from the fact of each
// computed value that leads to such a node, and returns how many those are. The facts must be set.
int64_t forget_shapes_before_failing_branches(Model& model);

// For an If of which one branch fails in every run with the inferred shapes: the other branch. Otherwise
// null.
const Graph* only_possible_branch(const Model& model, const Node& node);

}  // namespace nnferry
