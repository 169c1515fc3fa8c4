#include "formats/numpy/unicode.h"

#include <utf8proc.h>

#include <cstring>
#include <span>
#include <vector>

#include "base/error.h"

namespace nnferry {
namespace {

// Fills as much of `code_points` as fits, and gives their count, or a negative number for invalid text.
utf8proc_ssize_t decode(std::string_view text, std::span<utf8proc_int32_t> code_points) {
  return utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                            code_points.data(), std::ssize(code_points), utf8proc_option_t{});
}

}  // namespace

bool is_utf8(std::string_view text) { return decode(text, {}) >= 0; }

std::string utf32_from_utf8(std::string_view text) {
  std::vector<utf8proc_int32_t> code_points(text.size());
  const utf8proc_ssize_t count = decode(text, code_points);
  require(count >= 0, "a string is not UTF-8");
  return {reinterpret_cast<const char*>(code_points.data()), count * sizeof(char32_t)};
}

std::string utf8_from_utf32(std::string_view code_points) {
  std::string text;
  for (; code_points.size() >= sizeof(char32_t); code_points.remove_prefix(sizeof(char32_t))) {
    utf8proc_int32_t code_point = 0;
    std::memcpy(&code_point, code_points.data(), sizeof code_point);
    require(utf8proc_codepoint_valid(code_point), "a string holds {:#x}, which is not a Unicode character",
            static_cast<uint32_t>(code_point));
    utf8proc_uint8_t encoded[4];
    text.append(encoded, encoded + utf8proc_encode_char(code_point, encoded));
  }
  return text;
}

}  // namespace nnferry
