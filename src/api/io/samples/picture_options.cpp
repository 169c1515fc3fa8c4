#include "api/io/samples/picture_options.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace nnferry {
namespace {

constexpr int64_t kLargestShorterSide = 1 << 16;

void check_channel_values(const std::vector<double>& values, Option option, double pixel_max) {
  require(values.size() <= 1 || values.size() == 3,
          "{} has {} numbers; give one, or one for each of 3 channels", option, values.size());
  for (const double value : values) {
    require(std::isfinite(value), "{} has {}; give finite numbers", option, value);
    require(option != Option::kStd || value > 0, "{} has {}; pixels are divided by it, so it must be above 0",
            option, value);
    require(pixel_max > 1 || std::abs(value) <= 2, "{} has {}, but pixels range from 0 to 1; add {}", option,
            value, spell({Option::kPixelMax, "255"}));
    const bool is_fraction = value > 0 && value < 1;
    require(pixel_max == 1 || !is_fraction, "{} has {}, but pixels range from 0 to 255; leave out {}", option,
            value, Option::kPixelMax);
  }
}

}  // namespace

std::optional<Option> PictureOptions::any_given() const {
  if (!resize.empty()) return Option::kResize;
  if (!mean.empty()) return Option::kMean;
  if (!std.empty()) return Option::kStd;
  if (pixel_max) return Option::kPixelMax;
  if (bgr) return Option::kBgr;
  return std::nullopt;
}

ResizeRule parse_resize_rule(std::string_view text) {
  const std::string word = lowercase(trim(text));
  if (text.empty() || word == "stretch") return {ResizeRule::Mode::kStretch};
  if (word == "crop") return {ResizeRule::Mode::kCrop};
  if (word == "pad") return {ResizeRule::Mode::kPad};
  const int64_t side = parse_integer(word).value_or(0);
  require(side > 0 && side <= kLargestShorterSide,
          "{} is {}; give stretch, crop, pad, or the size of the shorter side, such as 256", Option::kResize,
          quote(text));
  return {ResizeRule::Mode::kCrop, side};
}

std::vector<double> parse_channel_values(std::string_view text, Option option) {
  std::string_view list = trim(text);
  if ((list.starts_with('(') && list.ends_with(')')) || (list.starts_with('[') && list.ends_with(']'))) {
    list = trim(list.substr(1, list.size() - 2));
    if (list.ends_with(',')) list.remove_suffix(1);
  }
  const std::vector<std::string_view> words = split(list, ',');
  std::vector<double> values;
  for (const std::string_view word : words) {
    if (const std::optional<double> value = parse_real(trim(word))) values.push_back(*value);
  }
  require(!values.empty() && values.size() == words.size(),
          "{} is {}; give one number or three, such as 0.5 or 0.485,0.456,0.406", option, quote(text));
  return values;
}

void check_picture_options(const PictureOptions& options) {
  parse_resize_rule(options.resize);
  const double pixel_max = options.pixel_max.value_or(1);
  require(pixel_max == 1 || pixel_max == 255, "{} is {}; give 1 or 255", Option::kPixelMax, pixel_max);
  check_channel_values(options.mean, Option::kMean, pixel_max);
  check_channel_values(options.std, Option::kStd, pixel_max);
}

}  // namespace nnferry
