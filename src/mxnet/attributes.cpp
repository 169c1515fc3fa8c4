#include "mxnet/attributes.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace nnferry::mxnet {
namespace {

template <class T>
T absent(std::string_view name, const std::optional<T>& fallback) {
  require(fallback.has_value(), "attribute '{}' is missing; MXNet requires it", name);
  return *fallback;
}

[[noreturn]] void fail_value(std::string_view name, std::string_view text, std::string_view expected) {
  fail("attribute '{}' is {}; it must be {}", name, quote(text), expected);
}

// MXNet's integer attributes are 32 bits wide. Enforcing that also keeps arithmetic on them from overflowing.
std::optional<int64_t> parse_int32(std::string_view word) {
  word = trim(word);
  if (word.ends_with('L')) word.remove_suffix(1);  // Python 2's long
  const std::optional<int64_t> value = parse_integer(word);
  return value && *value >= INT32_MIN && *value <= INT32_MAX ? value : std::nullopt;
}

std::string_view without_brackets(std::string_view text) {
  if ((text.starts_with('(') && text.ends_with(')')) || (text.starts_with('[') && text.ends_with(']'))) {
    text = trim(text.substr(1, text.size() - 2));
  }
  if (text.ends_with(',')) text.remove_suffix(1);
  return text;
}

}  // namespace

std::optional<std::string_view> AttributeReader::text(std::string_view name) {
  read_.emplace(name);
  const auto entry = node_.attributes.find(name);
  if (entry == node_.attributes.end() || trim(entry->second) == "None") return std::nullopt;
  return trim(entry->second);
}

bool AttributeReader::flag(std::string_view name, bool fallback) {
  const std::optional<std::string_view> value = text(name);
  if (!value) return fallback;
  const std::string word = lowercase(*value);
  if (word == "true" || word == "1") return true;
  if (word == "false" || word == "0") return false;
  fail_value(name, *value, "True or False");
}

int64_t AttributeReader::integer(std::string_view name, std::optional<int64_t> fallback) {
  const std::optional<std::string_view> value = text(name);
  if (!value) return absent(name, fallback);
  const std::optional<int64_t> number = parse_int32(*value);
  if (!number) fail_value(name, *value, "a 32-bit integer");
  return *number;
}

int64_t AttributeReader::positive(std::string_view name, std::optional<int64_t> fallback) {
  const int64_t number = integer(name, fallback);
  if (number <= 0) fail_value(name, std::to_string(number), "positive");
  return number;
}

double AttributeReader::real(std::string_view name, std::optional<double> fallback) {
  const std::optional<std::string_view> value = text(name);
  if (!value) return absent(name, fallback);
  const std::optional<double> number = parse_real(*value);
  if (!number) fail_value(name, *value, "a number");
  return *number;
}

Ints AttributeReader::tuple(std::string_view name) {
  const std::string_view value = text(name).value_or("");
  Ints numbers;
  for (const std::string_view word : split(without_brackets(value), ',')) {
    const std::optional<int64_t> number = parse_int32(word);
    if (!number) fail_value(name, value, "a tuple of 32-bit integers");
    numbers.push_back(*number);
  }
  return numbers;
}

Ints AttributeReader::tuple(std::string_view name, int64_t count, int64_t least,
                            std::optional<int64_t> fallback) {
  Ints numbers = tuple(name);
  if (numbers.empty()) return Ints(count, absent(name, fallback));
  if (std::ssize(numbers) != count || std::ranges::min(numbers) < least) {
    fail_value(name, *text(name), fmt::format("{} of at least {}", counted(count, "integer"), least));
  }
  return numbers;
}

std::vector<std::optional<int64_t>> AttributeReader::sparse_tuple(std::string_view name) {
  const std::string_view value = text(name).value_or("");
  std::vector<std::optional<int64_t>> entries;
  for (const std::string_view word : split(without_brackets(value), ',')) {
    entries.push_back(parse_int32(word));
    if (!entries.back() && trim(word) != "None")
      fail_value(name, value, "a tuple of 32-bit integers or None");
  }
  return entries;
}

std::vector<double> AttributeReader::reals(std::string_view name, std::vector<double> fallback) {
  const std::optional<std::string_view> value = text(name);
  if (!value) return fallback;
  std::vector<double> numbers;
  for (const std::string_view word : split(without_brackets(*value), ',')) {
    const std::optional<double> number = parse_real(trim(word));
    if (!number) fail_value(name, *value, "a tuple of numbers");
    numbers.push_back(*number);
  }
  return numbers;
}

std::string_view AttributeReader::choice(std::string_view name,
                                         std::initializer_list<std::string_view> translated,
                                         std::optional<std::string_view> fallback) {
  const std::optional<std::string_view> value = text(name);
  if (!value) return absent(name, fallback);
  if (std::ranges::count(translated, *value) > 0) return *value;
  unsupported("attribute '{}' is {}; nnferry translates {}", name, quote(*value),
              join(std::vector<std::string>(translated.begin(), translated.end())));
}

std::optional<DType> AttributeReader::dtype(std::string_view name) {
  const std::string_view word =
      choice(name, {"float32", "float64", "float16", "uint8", "int8", "int32", "int64", "bool"}, "");
  if (word.empty()) return std::nullopt;
  return dtype_named(word == "float32" ? "float" : word == "float64" ? "double" : word);
}

void AttributeReader::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) read_.emplace(name);
}

void AttributeReader::require_all_read() const {
  std::vector<std::string> unread;
  for (const auto& [name, value] : node_.attributes) {
    const bool is_annotation = name.starts_with("__") && name.ends_with("__");
    if (!is_annotation && !read_.contains(name)) unread.push_back(printable(name) + "=" + quote(value));
  }
  if (unread.empty()) return;
  unsupported("nnferry does not translate {}; if inference does not depend on it, delete it from the graph",
              join(unread));
}

}  // namespace nnferry::mxnet
