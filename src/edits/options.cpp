#include "edits/options.h"

#include <algorithm>
#include <utility>

#include "base/options.h"
#include "base/text.h"
#include "rewrite/input_choice.h"

namespace nnferry::edits {
namespace {

std::optional<std::vector<double>> parse_reals(std::string_view text) {
  std::vector<double> numbers;
  for (const std::string_view word : split(text, ',')) {
    const std::optional<double> number = parse_real(trim(word));
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers.empty() ? std::nullopt : std::optional(numbers);
}

}  // namespace

PortLayout parse_layout(std::string_view text) {
  const auto [name, spelled] = split_name(text);
  const std::string layout = lowercase(spelled);
  require(layout == "nhwc" || layout == "nchw", "{} {}: {} is not a layout; choose nhwc or nchw",
          Option::kLayout, printable(text), quote(spelled));
  return {name, layout == "nhwc" ? Layout::kChannelsLast : Layout::kChannelsFirst};
}

Normalization parse_normalization(std::string_view text) {
  const auto [name, numbers] = split_name(text);
  const std::vector<std::string_view> parts = split(numbers, '/');
  const auto means = parts.size() == 2 ? parse_reals(parts[0]) : std::nullopt;
  const auto deviations = parts.size() == 2 ? parse_reals(parts[1]) : std::nullopt;
  require(means && deviations, "{} {}: that is not a mean and a deviation; write it like {}",
          Option::kNormalize, printable(text),
          spelling() == Spelling::kPython ? "(127.5, 127.5) or ([123.7, 116.3, 103.5], [58.4, 57.1, 57.4])"
                                          : "x=127.5/127.5 or x=123.7,116.3,103.5/58.4,57.1,57.4");
  return {name, *means, *deviations};
}

FrozenInput parse_frozen_input(std::string_view text) {
  // A path may hold "=" too, and does so more often than a name.
  const size_t equals = text.find('=');
  require(equals != std::string_view::npos && equals > 0,
          "{} {}: that is not NAME=VALUE or NAME=FILE; write it like k=5 or mask=mask.npy", Option::kFreeze,
          printable(text));
  return {std::string(trim(text.substr(0, equals))), std::string(text.substr(equals + 1))};
}

Renaming parse_renaming(std::string_view text) {
  const auto [before, after] = split_name(text);
  require(!before.empty() && !after.empty(), "{} {}: that is not OLD=NEW; give both names", Option::kRename,
          printable(text));
  return {before, std::string(after)};
}

bool parse_external_data(std::string_view text) {
  require(text == "yes" || text == "no", "{} is {}; choose yes or no", Option::kExternalData, quote(text));
  return text == "yes";
}

}  // namespace nnferry::edits
