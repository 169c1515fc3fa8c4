#pragma once

// Signs that a node or a value needs more digits or more range than float16 has.

#include <initializer_list>
#include <string_view>

#include "lossy/float16/calibration.h"

namespace nnferry::lossy {

bool is_read_by(const Value* value, std::initializer_list<std::string_view> operators);
bool is_wide_integer(const Value* value);

// Whether the whole value is too small for float16, or some of its elements are and a user amplifies them.
bool underflows(const Value& value, const Range& range);
bool sums_squares(const Node& node);
// Float operands that are coordinates, scales or counts, where rounding changes the meaning.
Values exact_operands(const Node& node);

// Whether a layer's output reaches a discrete decision, so that a rounding error may change an output by any
// amount.
bool has_thresholds(const Model& model);

}  // namespace nnferry::lossy
