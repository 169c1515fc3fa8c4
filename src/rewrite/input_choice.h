#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/tensors/dtype.h"
#include "symbolic/shape.h"

namespace nnferry {

// The user's --shape and --dtype for one input.
struct InputChoice {
  std::string name;  // empty for the only input
  std::optional<Shape> shape;
  std::optional<DType> dtype;
};

// "NAME=VALUE" as its two parts, with an empty name if there is no "=". A name may hold "=" itself.
std::pair<std::string, std::string_view> split_name(std::string_view text);

// "data=batch,3,224,224" and "data=float32", each with or without the name.
InputChoice parse_shape_choice(std::string_view text);
InputChoice parse_dtype_choice(std::string_view text);

// One merged choice for each of `inputs`, in their order. Choices for the names in `ignored` are dropped.
// Fails on any other name, on a missing name where there are several inputs, and on a repeated choice.
std::vector<InputChoice> match_choices(std::span<const InputChoice> choices,
                                       std::span<const std::string> inputs,
                                       std::span<const std::string> ignored = {});

}  // namespace nnferry
