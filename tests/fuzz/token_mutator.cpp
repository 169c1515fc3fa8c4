// For the targets that parse: changes of whole tokens, which leave a text well-formed more often than not.

#include <algorithm>
#include <string>
#include <string_view>

#include "harness.h"

namespace nnferry::fuzzing {
namespace {

constexpr std::string_view kDigits = "-0123456789";
constexpr std::string_view kLetters = "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

// A run of these characters, from a random place on. Empty if there is none.
std::string_view some_run(std::string_view text, std::string_view characters, Dice& dice) {
  const size_t inside = text.find_first_of(characters, dice.below(std::ssize(text) + 1));
  if (inside == std::string_view::npos) return text.substr(0, 0);
  const size_t start = text.find_last_not_of(characters, inside) + 1;
  return text.substr(start, text.find_first_not_of(characters, inside) - start);
}

// From one separator up to the next, such as `, "axis": "1"`.
std::string_view some_item(std::string_view text, Dice& dice) {
  const size_t start = std::min(text.find_first_of(",\n", dice.below(std::ssize(text) + 1)), text.size());
  return text.substr(start, text.find_first_of(",\n)]}", start + 1) - start);
}

std::string replaced(std::string_view text, std::string_view part, std::string_view replacement) {
  return std::string(text).replace(part.data() - text.data(), part.size(), replacement);
}

}  // namespace

std::string mutate(const Bytes& input, Dice& dice) {
  const std::string_view text = input.view;
  switch (dice.below(8)) {
    case 0:
    case 1:
    case 2:
      return replaced(text, some_run(text, kDigits, dice), std::to_string(dice.integer()));
    case 3:
      return cross(input, input, dice);
    case 4:
      return replaced(text, some_item(text, dice), "");
    default:
      return {};
  }
}

std::string cross(const Bytes& input, const Bytes& other, Dice& dice) {
  const std::string_view text = input.view;
  if (dice.one_in(2)) return replaced(text, some_item(text, dice).substr(0, 0), some_item(other.view, dice));
  return replaced(text, some_run(text, kLetters, dice), some_run(other.view, kLetters, dice));
}

}  // namespace nnferry::fuzzing
