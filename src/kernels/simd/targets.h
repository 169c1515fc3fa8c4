#pragma once

// Chooses Highway's targets, so it comes before any header of Highway. Each target compiles every kernel
// again, and the kernels keep arrays of vectors, which SVE and RVV do not allow.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))

#include <hwy/targets.h>
