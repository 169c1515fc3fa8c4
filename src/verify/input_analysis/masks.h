#pragma once

#include <span>

#include "verify/input_analysis/input_roles.h"

namespace nnferry {

// Guesses from the input's name and uses whether it is a mask, and of which kind.
Mask mask_of(const Value& input, std::span<const InputUse> readings);

}  // namespace nnferry
