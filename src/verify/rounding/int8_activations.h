#pragma once

// Some nodes let a runtime round their activations to int8. nnferry's reference kernels never do, so outputs
// from other kernels may differ from theirs by that much.

#include "verify/runs/runner.h"

namespace nnferry {

bool allows_int8_activations(const Node& node);
// In the main graph, which is where perturbed runs change operands.
bool allows_int8_activations(const Graph& graph);

// Moves each activation as far as that rounding may. Perturbation 0 is the rounding itself.
Bindings with_rounded_activations(const Node& node, Bindings operands, int perturbation);

}  // namespace nnferry
