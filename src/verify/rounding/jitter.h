#pragma once

// Perturbs the last digits of values, as another order of summation or another runtime would.

#include <cstdint>

#include "verify/runs/runner.h"

namespace nnferry {

// The number of perturbed runs. Each odd one moves the values opposite to the one before.
inline constexpr int kPerturbations = 8;

// Half the gap between neighbouring numbers of a float type, as a share of them.
double unit_roundoff(DType dtype);

// Changes each float by up to the fraction `step`, in a direction that depends on `perturbation` and `salt`.
// Equal numbers move alike, so that ties stay ties. Round numbers stay, since arithmetic on them is exact.
Datum jittered(const Datum& datum, double step, int perturbation, uint64_t salt);

// Whether the node takes and gives quantized integers. Its rounding can only be simulated by perturbing its
// scales.
bool requantizes(const Node& node);
Bindings with_jittered_scales(Bindings operands, int perturbation);

}  // namespace nnferry
