#pragma once

#include <string_view>

namespace nnferry {

// Whether a size's name is a plain word, which no one can take for a number or an expression.
bool is_identifier(std::string_view text);

}  // namespace nnferry
