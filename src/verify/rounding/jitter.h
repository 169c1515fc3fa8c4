#pragma once

// Changing the last digits of values, as another order of summation or another runtime would.

#include <cstdint>

#include "verify/runs/runner.h"

namespace nnferry {

// Each odd probe mirrors the one before.
inline constexpr int kProbes = 8;

// Half the gap between neighbouring numbers of a float type, as a share of them.
double unit_roundoff(DType dtype);

// Each float changed by up to `step` of itself, in directions that `probe` and `salt` choose. Equal numbers
// move alike, so that ties stay ties. Round numbers stay, since arithmetic on them is exact.
Datum jittered(const Datum& datum, double step, int probe, uint64_t salt);

// Between integers that go in and come out, only the scales can stand for the rounding.
bool requantizes(const Node& node);
Bindings with_jittered_scales(Bindings operands, int probe);

}  // namespace nnferry
