#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nnferry {

// Control characters and invalid UTF-8 escaped, so that a name from a model stays text on a terminal.
std::string printable(std::string_view text);
// As above, in single quotes.
std::string quote(std::string_view name);

std::string join(std::span<const std::string> parts, std::string_view separator = ", ");
std::vector<std::string_view> split(std::string_view text, char separator);  // empty text has no parts
std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);  // ASCII only

// The whole text as a number, in any locale.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);

// "1 node", "2 nodes"
std::string counted(int64_t count, std::string_view noun);

}  // namespace nnferry
