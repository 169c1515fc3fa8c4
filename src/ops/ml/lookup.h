#pragma once

// Tables of strings or numbers that operators carry in their attributes.

#include <initializer_list>
#include <string_view>

#include "ops/core/operands.h"

namespace nnferry {

// The one list among `names` that the node states, as a vector. Fails if it states none or several.
Tensor one_list_of(const Operands& op, std::initializer_list<std::string_view> names);

// For each element of `wanted`, the position of the last key that equals it, else the number of keys. Numbers
// are compared in the type of the keys, and NaN equals NaN.
Ints positions_among(const Tensor& keys, const Tensor& wanted);

// Each element's entry in `values`, or `otherwise`, which is one element, where it is no key.
Tensor look_up(const Tensor& wanted, const Tensor& keys, const Tensor& values, const Tensor& otherwise);

}  // namespace nnferry
