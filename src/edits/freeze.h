#pragma once

// Turning an input into a constant.

#include <optional>
#include <string_view>

#include "ir/graph.h"

namespace nnferry::edits {

// "5", "0.5,2" or "true" as a scalar or a vector. Nothing if the text is anything else, such as a path.
std::optional<Tensor> parse_numbers(std::string_view text);

// The value with the type and shape that an input declares. A scalar fills the shape, and a vector lists its
// elements in order. Fails if it does not fit.
Tensor fit_to_input(const Tensor& value, const Type& type);

// Makes the input a weight of that value.
void freeze_input(Graph& graph, Value& input, const Tensor& value);

}  // namespace nnferry::edits
