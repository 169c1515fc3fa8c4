#include "target/wording.h"

#include <fmt/format.h>

#include "base/text.h"
#include "target/attribute_choices.h"

namespace nnferry::target {
namespace {

std::string joined_with_or(std::span<const std::string> words) {
  if (words.size() <= 1) return words.empty() ? "nothing" : words.front();
  return join(words.first(words.size() - 1)) + " or " + words.back();
}

}  // namespace

std::string either(std::span<const DType> types) {
  std::vector<std::string> words;
  for (const DType type : types) words.emplace_back(name_of(type));
  return joined_with_or(words);
}

std::string either(std::span<const AttributeValue> choices) {
  std::vector<std::string> words;
  for (const AttributeValue& choice : choices) words.push_back(to_string(choice));
  return joined_with_or(words);
}

std::string to_string(Interval interval) {
  if (interval.first == interval.last) return std::to_string(interval.first);
  if (interval.last == Interval::kUnbounded) return fmt::format("{} or more", interval.first);
  return fmt::format("{} to {}", interval.first, interval.last);
}

}  // namespace nnferry::target
