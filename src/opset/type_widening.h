#pragma once

#include <optional>

#include "ir/fact.h"
#include "schema/schema.h"

namespace nnferry::opset {

// Whether the operator only moves, compares or selects elements.
bool only_selects(const Schema& schema);
// Whether the type of an input matters beyond the values that it holds.
bool depends_on_element_type(const Schema& schema);

// If the parameter does not accept the tensor's element type, returns a wider type that it does accept and in
// which the operator gives the same result after casting back. Otherwise, or if there is none, nullopt.
std::optional<DType> exact_wider_type(const Schema& schema, const Parameter& parameter, const Fact& fact);

}  // namespace nnferry::opset
