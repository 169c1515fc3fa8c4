#pragma once

// The sliding window of convolution and pooling, over tensors of shape [N, C, spatial axes...].

#include <vector>

#include "ops/core/operands.h"

namespace nnferry {

// How a window slides along one spatial axis of known size.
struct WindowAxis {
  int64_t input;
  int64_t output;
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t pad_begin;
  int64_t pad_end;  // the last window of `ceil_mode` may reach beyond it

  // The input coordinate that tap `tap` of window number `window` reads. Outside [0, input) it is padding.
  int64_t source(int64_t window, int64_t tap) const { return window * stride - pad_begin + tap * dilation; }
  // How many taps of window number `window` lie before the input coordinate `limit`.
  int64_t taps_before(int64_t window, int64_t limit) const;
};

using WindowAxes = std::vector<WindowAxis>;

// One member of each axis, such as `sizes_of(axes, &WindowAxis::output)`.
Ints sizes_of(const WindowAxes& axes, int64_t WindowAxis::*member);

enum class AutoPad { kNotSet, kValid, kSameUpper, kSameLower };

struct Window {
  Ints kernel;
  Ints strides;
  Ints dilations;
  Ints pads;  // all beginnings, then all ends; zeros under `auto_pad`
  AutoPad auto_pad;
  bool ceil_mode;

  // Fills in the defaults and checks lengths and ranges. The kernel decides the number of spatial axes.
  static Window read(const Operands& op, Ints kernel);

  int64_t spatial_rank() const { return std::ssize(kernel); }
  bool pads_to_same() const { return auto_pad == AutoPad::kSameUpper || auto_pad == AutoPad::kSameLower; }
  // The distance from the first tap to the last, both included.
  int64_t extent(int64_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }

  // The shape of an input that must have this window's spatial axes, even if its rank is not known.
  Shape input_shape(const Operands& op, size_t position) const;
  // [N, channels, the number of windows along each spatial axis...]
  Shape output_shape(const Shape& input, const Dim& channels) const;
  // Applies the window to an input of shape [N, C, spatial axes...], resolving `auto_pad`.
  WindowAxes over(const Ints& input) const;

 private:
  Dim output_size(int64_t axis, const Dim& input) const;
};

// Reads a list of `count` values that are each at least `least`. If the node omits it, they all default to
// `least`.
Ints read_per_axis(const Operands& op, std::string_view name, int64_t count, int64_t least);

}  // namespace nnferry
