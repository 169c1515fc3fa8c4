#pragma once

// Tables of strings or numbers that operators carry in their attributes.

#include <initializer_list>
#include <string_view>

#include "ops/core/operands.h"

namespace nnferry {

// The one non-empty attribute among `names`, as a vector. Fails if there are none or several.
Tensor one_list_of(const Operands& op, std::initializer_list<std::string_view> names);

// For each element of `wanted`, the position of the last key that equals it, else the number of keys. Numbers
// are compared in the type of the keys, and NaN equals NaN.
Ints positions_among(const Tensor& keys, const Tensor& wanted);

// Maps each element of `wanted` to the value of its key, or to the single element `otherwise` if it is not a
// key.
Tensor look_up(const Tensor& wanted, const Tensor& keys, const Tensor& values, const Tensor& otherwise);

}  // namespace nnferry
