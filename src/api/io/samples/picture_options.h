#pragma once

// How the user wants pictures to become a model's input.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"

namespace nnferry {

struct PictureOptions {
  std::string resize;  // "stretch", "crop", "pad", or the size of the shorter side; empty is "stretch"
  // One number, or one for each of the model's channels. They apply after scaling to `pixel_max`.
  std::vector<double> mean;
  std::vector<double> std;
  std::optional<double> pixel_max;  // the value of white: 1 or 255
  bool bgr = false;

  bool normalizes() const { return !mean.empty() || !std.empty(); }
  bool states_scaling() const { return normalizes() || pixel_max.has_value(); }
  // One of the options that are set, if any is.
  std::optional<Option> any_given() const;
};

struct ResizeRule {
  enum class Mode { kStretch, kCrop, kPad };

  Mode mode = Mode::kStretch;
  int64_t shorter_side = 0;  // before cropping; 0: just enough to cover the input
};

ResizeRule parse_resize_rule(std::string_view text);

// "0.485,0.456,0.406", also with spaces, or in brackets as Python prints a list.
std::vector<double> parse_channel_values(std::string_view text, Option option);

// Fails on values that are invalid or evidently contradict each other, whatever the model.
void check_picture_options(const PictureOptions& options);

}  // namespace nnferry
