#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/simd/range.h"

namespace nnferry::kernels {

// How a window slides along one axis of an image. A tap is one position of the window, and a line is one row
// of pixels; "row" is kept for matrices.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;

  // Where the first tap of output `position` falls; negative in the padding.
  int64_t origin(int64_t position) const { return position * stride - pad_begin; }

  // The taps of output `position` that fall inside the image.
  Range taps_inside(int64_t position) const { return taps_between(origin(position), 0, input); }

  // The taps of output `position` that fall inside the image or its padding.
  Range taps_inside_padded(int64_t position) const {
    return taps_between(origin(position), -pad_begin, input + pad_end);
  }

 private:
  Range taps_between(int64_t first, int64_t low, int64_t high) const {
    const int64_t last = first + (taps - 1) * dilation;
    const int64_t begin = first >= low ? 0 : divide_up(low - first, dilation);
    const int64_t end = last < high ? taps : divide_up(high - first, dilation);
    return {begin, std::max(begin, end)};
  }
};

// A window over a batch of channels-last images.
struct Window {
  int64_t images = 1;
  WindowAxis y;
  WindowAxis x;

  int64_t taps() const { return y.taps * x.taps; }
  int64_t output_lines() const { return images * y.output; }
  int64_t output_pixels() const { return output_lines() * x.output; }

  // The window that makes a convolution the product of a matrix of `rows` rows with the weights.
  static Window over_rows(int64_t rows) { return {.x = {.input = rows, .output = rows}}; }
};

}  // namespace nnferry::kernels
