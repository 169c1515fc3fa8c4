#include "formats/onnx_text/text_scanner.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/error.h"
#include "base/parse_number.h"
#include "base/text.h"

namespace nnferry {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr size_t kLongestExcerpt = 24;

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
}
bool is_number_character(char c) { return is_word_character(c) || c == '.' || c == '+' || c == '-'; }
bool starts_character(char c) { return (c & 0xC0) != 0x80; }

template <class Predicate>
std::string_view prefix_of(std::string_view text, const Predicate& belongs) {
  return text.substr(0, std::ranges::find_if_not(text, belongs) - text.begin());
}

bool all_lines_end_in_crlf(std::string_view text) {
  const auto is_bare_line_feed = [](char before, char c) { return c == '\n' && before != '\r'; };
  return std::ranges::adjacent_find(text, is_bare_line_feed) == text.end();
}

template <class Number>
std::string_view description_of() {
  if (std::is_floating_point_v<Number>) return "a number within the range of its type";
  return std::is_signed_v<Number> ? "a 64-bit integer" : "an unsigned 64-bit integer";
}

}  // namespace

TextScanner::TextScanner(std::string_view text) : text_(text), crlf_lines_(all_lines_end_in_crlf(text)) {
  if (text_.starts_with(kByteOrderMark)) text_.remove_prefix(kByteOrderMark.size());
}

std::string_view TextScanner::rest() {
  while (position_ < text_.size() && (is_space(text_[position_]) || text_[position_] == '#')) {
    const bool is_comment = text_[position_] == '#';
    position_ = is_comment ? std::min(text_.find_first_of("\r\n", position_), text_.size()) : position_ + 1;
  }
  token_start_ = position_;
  return text_.substr(position_);
}

bool TextScanner::at_end() { return rest().empty(); }

char TextScanner::peek() { return at_end() ? '\0' : text_[position_]; }

bool TextScanner::accept(std::string_view symbol) {
  if (!rest().starts_with(symbol)) return false;
  position_ += symbol.size();
  return true;
}

void TextScanner::expect(std::string_view symbol) {
  if (!accept(symbol)) fail_expecting(quote(symbol));
}

std::string_view TextScanner::peek_word() {
  return is_digit(peek()) ? std::string_view() : prefix_of(rest(), is_word_character);
}

bool TextScanner::accept_word(std::string_view word) { return peek_word() == word && accept(word); }

// A backslash makes the next character stand for itself: there are no other escapes.
std::string TextScanner::string() {
  if (!accept("\"")) fail_expecting("a string in double quotes");
  std::string value;
  while (position_ < text_.size()) {
    const char c = text_[position_++];
    if (c == '"') return value;
    if (c == '\\' && position_ < text_.size()) {
      value += text_[position_++];
    } else if (!crlf_lines_ || !text_.substr(position_ - 1).starts_with("\r\n")) {
      value += c;
    }
  }
  fail("this string has no closing quote");
}

bool TextScanner::at_name() { return peek() == '"' || !peek_word().empty(); }

std::string TextScanner::name() {
  if (peek() == '"') return string();
  const std::string_view word = peek_word();
  if (word.empty()) fail_expecting("a name");
  position_ += word.size();
  return std::string(word);
}

std::string_view TextScanner::peek_number() {
  const std::string_view token = prefix_of(rest(), is_number_character);
  const std::string_view magnitude = token.substr(token.starts_with('-') ? 1 : 0);
  if (!magnitude.empty() && is_digit(magnitude.front())) return token;
  const std::string word = lowercase(magnitude);
  return word == "inf" || word == "infinity" || word == "nan" ? token : std::string_view();
}

template <class Number>
Number TextScanner::number() {
  const std::string_view digits = peek_number();
  std::optional<Number> value = parse_number<Number>(digits);
  if constexpr (std::is_floating_point_v<Number>) {
    // Underflow is reported as out of range too, but such a number should round to the nearest value.
    const auto wide = value ? std::nullopt : parse_number<long double>(digits);
    if (wide && std::abs(*wide) < 1) value = static_cast<Number>(*wide);
  }
  if (!value) fail_expecting(description_of<Number>());
  position_ += digits.size();
  return *value;
}

template int64_t TextScanner::number();
template uint64_t TextScanner::number();
template float TextScanner::number();
template double TextScanner::number();

std::string TextScanner::place() const {
  const std::string_view before = text_.substr(0, token_start_);
  const char line_end = text_.find('\n') == std::string_view::npos ? '\r' : '\n';
  const std::string_view line = before.substr(before.rfind(line_end) + 1);
  return fmt::format("line {}, column {}", std::ranges::count(before, line_end) + 1,
                     std::ranges::count_if(line, starts_character) + 1);
}

void TextScanner::fail_expecting(std::string_view expected) {
  if (at_end()) fail("expected {}, but the text ends; the file may be truncated", expected);
  const std::string_view ahead = rest().substr(0, kLongestExcerpt);
  const std::string_view token = prefix_of(ahead, is_number_character);
  const std::string_view up_to_space = prefix_of(ahead, [](char c) { return !is_space(c); });
  fail("expected {}, found {}", expected, quote(token.empty() ? up_to_space : token));
}

}  // namespace nnferry
