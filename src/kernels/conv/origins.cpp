#include "kernels/conv/origins.h"

#include <algorithm>
#include <span>

namespace nnferry::kernels {
namespace {

bool spans_inside(const WindowAxis& axis, int64_t origin) {
  return origin >= 0 && origin + (axis.taps - 1) * axis.dilation < axis.input;
}

// `next` starts as the origin of the last pixel.
void locate_along_line(const Convolution& convolution, Origin next, bool line_inside,
                       std::span<Origin> origins) {
  const WindowAxis x = convolution.window.x;
  const int64_t input_step = x.stride * convolution.input_stride;
  const int64_t output_step = convolution.output_stride;
  for (auto origin = origins.rbegin(); origin != origins.rend(); ++origin) {
    next.inside = line_inside && spans_inside(x, next.x) ? next.inside + 1 : 0;
    *origin = {next.z, next.y, next.x, next.offset, next.output, next.inside};
    next.x -= x.stride;
    next.offset -= input_step;
    next.output -= output_step;
  }
}

}  // namespace

void locate_pixels(const Convolution& convolution, Range pixels, Origin* origins) {
  const Window& window = convolution.window;
  const int64_t dense_line = window.x.output * convolution.output_stride;
  const int64_t dense_slice = window.y.output * dense_line;
  const auto spacing = convolution.spacing.value_or(
      Convolution::Spacing{dense_line, dense_slice, convolution.z.output * dense_slice});
  for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
    const int64_t line = pixel / window.x.output % window.y.output;
    const int64_t image = pixel / window.x.output / window.y.output;
    const int64_t slice = image % convolution.z.output;
    const int64_t volume = image / convolution.z.output;
    const int64_t z = convolution.z.origin(slice);
    const int64_t y = window.y.origin(line);
    const int64_t input_line = (volume * convolution.z.input + z) * window.y.input + y;
    const int64_t output = volume * spacing.volume + slice * spacing.slice + line * spacing.line;
    const bool line_inside = spans_inside(convolution.z, z) && spans_inside(window.y, y);
    const int64_t column = pixel % window.x.output;
    const int64_t count = std::min(window.x.output - column, pixels.end - pixel);
    const int64_t last_column = column + count - 1;
    const int64_t x = window.x.origin(last_column);
    const Origin last{z, y, x, (input_line * window.x.input + x) * convolution.input_stride,
                      output + last_column * convolution.output_stride};
    locate_along_line(convolution, last, line_inside, {origins, origins + count});
    origins += count;
    pixel += count;
  }
}

}  // namespace nnferry::kernels
