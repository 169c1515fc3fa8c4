#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace nnferry::cli {

// The values are the terminal's codes.
enum class Colour { kRed = 31, kGreen = 32, kYellow = 33, kCyan = 36 };

// Coloured only where `stream` is a terminal, TERM is not "dumb", and NO_COLOR is unset or empty.
std::string coloured(std::string_view text, Colour colour, std::FILE* stream = stdout);

// The columns that printable text takes: two for a wide character, none for a combining one or a colour.
size_t width_of(std::string_view text);

// Breaks lines at spaces so that they fit `columns`, and indents their continuations. Words stay whole.
std::string wrapped(std::string_view text, size_t columns, size_t indent);

// SIZE_MAX where `stream` is no terminal, or one that does not know.
size_t terminal_width(std::FILE* stream = stdout);

// Wrapped only on a terminal, so that other programs get one line.
void print_line(std::string_view text, std::FILE* stream = stdout);
// "label: text"
void print_message(std::string_view label, Colour colour, std::string_view text, std::FILE* stream = stdout);

}  // namespace nnferry::cli
