#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/tensors/sizes.h"

namespace nnferry {

// An Einsum equation with a label for every axis. A letter is its character code, and the axes under an
// ellipsis count from the last: -1, -2...
struct EinsumEquation {
  std::vector<Ints> inputs;
  Ints output;
};

// Fails unless the equation is well formed and fits inputs of these ranks.
EinsumEquation parse_einsum(std::string_view equation, const Ints& ranks);

std::string einsum_label_text(int64_t label);  // "i", "..."

}  // namespace nnferry
