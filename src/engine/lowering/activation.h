#pragma once

#include "engine/lowering/decline.h"
#include "kernels/elementwise/elementwise.h"
#include "ops/core/operands.h"

namespace nnferry::engine {

// What the node does to its first input, if that is an activation without slopes.
OrDecline<kernels::Activation> activation_of(const Operands& op);

}  // namespace nnferry::engine
