#pragma once

// How much work nnferry puts into runs that the user did not ask for.

#include "base/budget.h"
#include "ir/model.h"

namespace nnferry {

// Past this much, another sample needs a reason, such as a second size or a branch not yet taken.
inline constexpr double kAmpleWork = 30e6;
// `diff` exists for its verdict alone, so it takes longer over it.
inline constexpr double kAmpleWorkOfADiff = 1e9;
// Past this much on samples that the model rejected, no more are tried.
inline constexpr double kMaxWastedWork = 600e6;

// For all runs of one verification. It grows with the model's nodes and weights.
WorkBudget verification_budget(const Model& model);

}  // namespace nnferry
