#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

namespace nnferry::cli {

// The values are the terminal's codes.
enum class Colour { kRed = 31, kGreen = 32, kYellow = 33, kCyan = 36 };

// Coloured only where `stream` is a terminal, TERM is not "dumb", and NO_COLOR is unset or empty.
std::string coloured(std::string_view text, Colour colour, std::FILE* stream = stdout);

// The columns that printable text takes: two for a wide character, none for a combining one.
size_t width_of(std::string_view text);

// Nothing where stdout is no terminal, or one that does not know.
std::optional<size_t> terminal_width();

}  // namespace nnferry::cli
