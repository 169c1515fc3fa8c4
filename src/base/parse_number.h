#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace nnferry {

// Returns nothing unless the whole text is a number within the type's range. It ignores the locale.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (status != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace nnferry
