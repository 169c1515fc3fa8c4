#pragma once

// Signs that a node or a value needs more digits or more range than float16 has.

#include <initializer_list>
#include <string_view>

#include "lossy/float16/ranges.h"

namespace nnferry::lossy {

bool is_read_by(const Value* value, std::initializer_list<std::string_view> operators);
bool is_wide_integer(const Value* value);

// Whether the whole value is too small for float16, or a part of it that a reader magnifies.
bool vanishes(const Value& value, const Range& range);
bool sums_squares(const Node& node);
// The operands that say where or how many, so that a rounded one means something else.
Values exact_operands(const Node& node);

// Whether a last digit of a layer can decide something, so that rounding may change an output by any amount.
bool has_thresholds(const Model& model);

}  // namespace nnferry::lossy
