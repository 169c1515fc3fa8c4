#pragma once

// Limits on the work of verification runs, in the units of base/budget.h.

#include "base/budget.h"
#include "ir/model.h"

namespace nnferry {

// Past this much, another sample needs a reason, such as a second size or a branch not yet taken.
inline constexpr double kSamplingWork = 30e6;
// `diff` may do more, since the verdict is its only result.
inline constexpr double kSamplingWorkOfDiff = 1e9;
// Once this much was spent on samples that the model rejected, no more are tried.
inline constexpr double kMaxWastedWork = 600e6;

// For all runs of one verification. It grows with the model's nodes and weights.
WorkBudget verification_budget(const Model& model);

}  // namespace nnferry
