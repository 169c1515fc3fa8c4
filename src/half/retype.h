#pragma once

#include "half/plan.h"

namespace nnferry::half {

// Carries out the plan, and returns the number of Casts added. Every graph keeps the types of its inputs and
// outputs. A value that changes type gets a new name. The facts must be inferred again afterwards.
int64_t retype(Model& model, const Plan& plan);

}  // namespace nnferry::half
