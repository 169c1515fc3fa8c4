#pragma once

#include <span>

#include "verify/samples/input_roles.h"

namespace nnferry {

// From its name and from how it is read.
Mask mask_of(const Value& input, std::span<const Reading> readings);

}  // namespace nnferry
