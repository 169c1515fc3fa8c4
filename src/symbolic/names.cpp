#include "symbolic/names.h"

#include <algorithm>

#include "base/text.h"

namespace nnferry {

bool is_identifier(std::string_view text) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_allowed = [&](char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || c == '_'; };
  return !text.empty() && !is_digit(text.front()) && std::ranges::all_of(lowercase(text), is_allowed);
}

}  // namespace nnferry
