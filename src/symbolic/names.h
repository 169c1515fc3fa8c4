#pragma once

#include <string_view>

namespace nnferry {

// Whether the text is a C identifier, which cannot be mistaken for a number or an expression.
bool is_identifier(std::string_view text);

}  // namespace nnferry
