#pragma once

#include <string>
#include <string_view>

namespace nnferry {

bool is_utf8(std::string_view text);

// UTF-32 as little-endian bytes. Both fail on what is not Unicode.
std::string utf32_from_utf8(std::string_view text);
std::string utf8_from_utf32(std::string_view code_points);

}  // namespace nnferry
