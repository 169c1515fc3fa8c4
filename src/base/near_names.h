#pragma once

#include <span>
#include <string>
#include <string_view>

namespace nnferry {

// "did you mean 'a' or 'b'?" with the few of `names` that `typed` most resembles. Empty if none is near.
std::string suggest_names(std::string_view typed, std::span<const std::string> names);

}  // namespace nnferry
