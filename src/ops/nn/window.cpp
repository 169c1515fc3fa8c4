#include "ops/nn/window.h"

#include <algorithm>

namespace nnferry {
namespace {

// Low enough that no coordinate overflows.
constexpr int64_t kMaxWindowValue = INT32_MAX;

void require_range(const Ints& values, std::string_view name, int64_t least) {
  for (const int64_t value : values) {
    if (value >= least && value <= kMaxWindowValue) continue;
    fail("'{}' is {}; each must lie in [{}, {}]", name, to_string(values), least, kMaxWindowValue);
  }
}

AutoPad read_auto_pad(const Operands& op) {
  // Some exporters write an empty string for NOTSET.
  if (op.text("auto_pad", "").empty()) return AutoPad::kNotSet;
  return op.choice<AutoPad>("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

}  // namespace

int64_t WindowAxis::taps_before(int64_t window, int64_t limit) const {
  return std::clamp<int64_t>(ceil_div(limit - source(window, 0), dilation), 0, kernel);
}

Ints sizes_of(const WindowAxes& axes, int64_t WindowAxis::*member) {
  Ints sizes;
  for (const WindowAxis& axis : axes) sizes.push_back(axis.*member);
  return sizes;
}

Ints read_per_axis(const Operands& op, std::string_view name, int64_t count, int64_t least) {
  Ints values = op.integers(name);
  if (values.empty()) values.assign(count, least);
  if (std::ssize(values) != count) fail("'{}' is {}; it needs {} values", name, to_string(values), count);
  require_range(values, name, least);
  return values;
}

Window Window::read(const Operands& op, Ints kernel) {
  const int64_t axes = std::ssize(kernel);
  require(axes > 0, "the kernel has no spatial axis");
  require_range(kernel, "kernel_shape", 1);
  const AutoPad auto_pad = read_auto_pad(op);
  return {
      .kernel = std::move(kernel),
      .strides = read_per_axis(op, "strides", axes, 1),
      .dilations = read_per_axis(op, "dilations", axes, 1),
      .pads = auto_pad == AutoPad::kNotSet ? read_per_axis(op, "pads", 2 * axes, 0) : Ints(2 * axes),
      .auto_pad = auto_pad,
      .ceil_mode = op.flag("ceil_mode"),
  };
}

Shape Window::input_shape(const Operands& op, size_t position) const {
  const int64_t rank = spatial_rank() + 2;
  return op.shape_or_unknown(position, rank);
}

Dim Window::output_size(int64_t axis, const Dim& input) const {
  const int64_t stride = strides[axis];
  if (pads_to_same()) return ceil_div(input, stride);
  // Windows start at the multiples of the stride below `limit`. With `ceil_mode` the last window may extend
  // past the end padding, but it never starts inside that padding.
  const int64_t fitting = pads[spatial_rank() + axis] - extent(axis) + 1;
  const Dim limit = input + pads[axis] + (ceil_mode ? std::min<int64_t>(fitting + stride - 1, 0) : fitting);
  Dim size = ceil_div(limit, stride);
  // If a strided window is slightly larger than the padded input, the specification gives an empty output but
  // ONNX Runtime gives one element. That case is refused.
  const bool ort_deviates = size == 0 && stride > 1 && input.constant().value_or(0) > 0;
  if (ort_deviates || size.constant().value_or(0) < 0) {
    fail("the window spans {} along axis {}, more than the input's {} and its padding", extent(axis),
         axis + 2, input.text());
  }
  return size;
}

Shape Window::output_shape(const Shape& input, const Dim& channels) const {
  if (std::ssize(input) != spatial_rank() + 2) {
    fail("kernel {} needs an input of rank {}, not {}", to_string(kernel), spatial_rank() + 2,
         to_string(input));
  }
  Shape output = {input[0], channels};
  for (int64_t axis = 0; axis < spatial_rank(); ++axis) output.push_back(output_size(axis, input[axis + 2]));
  return output;
}

WindowAxes Window::over(const Ints& input) const {
  WindowAxes axes;
  for (int64_t axis = 0; axis < spatial_rank(); ++axis) {
    const int64_t size = input[axis + 2];
    const std::optional<int64_t> output = output_size(axis, size).constant();
    require(output.has_value(), "size {} is too large to pad", size);
    int64_t pad_begin = pads[axis];
    int64_t pad_end = pads[spatial_rank() + axis];
    if (pads_to_same()) {
      const int64_t total = std::max<int64_t>((*output - 1) * strides[axis] - size + extent(axis), 0);
      pad_begin = auto_pad == AutoPad::kSameUpper ? total / 2 : total - total / 2;
      pad_end = total - pad_begin;
    }
    axes.push_back({size, *output, kernel[axis], strides[axis], dilations[axis], pad_begin, pad_end});
  }
  return axes;
}

}  // namespace nnferry
