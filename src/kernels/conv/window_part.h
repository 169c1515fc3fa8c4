#pragma once

#include <algorithm>

#include "kernels/conv/window.h"

namespace nnferry::kernels {

// The distance from the first tap to the last, both included.
inline int64_t reach_of(const WindowAxis& axis) { return (axis.taps - 1) * axis.dilation + 1; }

// The positions of the input that some positions of the output read. It is empty if they see only padding.
inline Range inputs_under(const WindowAxis& axis, Range outputs) {
  return {std::clamp<int64_t>(axis.origin(outputs.begin), 0, axis.input),
          std::clamp<int64_t>(axis.origin(outputs.end - 1) + reach_of(axis), 0, axis.input)};
}

// The most of those for this many positions of the output.
inline int64_t most_inputs_under(const WindowAxis& axis, int64_t outputs) {
  return std::min((outputs - 1) * axis.stride + reach_of(axis), axis.input);
}

// The axis that takes `inputs_under(axis, outputs)` to `outputs`.
inline WindowAxis part_of(WindowAxis axis, Range outputs) {
  const Range inputs = inputs_under(axis, outputs);
  axis.pad_begin = inputs.begin - axis.origin(outputs.begin);
  axis.input = inputs.size();
  axis.output = outputs.size();
  return axis;
}

// Cuts output lines, which count through all images, into even bands of at most `most` lines of one image.
// Calls visit(image, its lines) for each.
template <class Visit>
void for_each_band(const Window& window, Range lines, int64_t most, const Visit& visit) {
  const int64_t height = window.y.output;
  for (int64_t image = lines.begin / height; image * height < lines.end; ++image) {
    const int64_t top = image * height;
    const Range own{std::max<int64_t>(lines.begin - top, 0), std::min(lines.end - top, height)};
    const int64_t bands = divide_up(own.size(), most);
    for (int64_t index = 0; index < bands; ++index) visit(image, own.part(index, bands));
  }
}

}  // namespace nnferry::kernels
