#pragma once

// The sliding window of a convolution or pooling node. It is read independently of ops/nn/window.h, so that
// verification compares two readings of the specification.

#include <string>

#include "opset/rewrite.h"

namespace nnferry::opset {

// Axis 0 is the first spatial axis.
struct SlidingWindow {
  explicit SlidingWindow(Rewrite& r);

  int64_t rank() const { return std::ssize(kernel); }
  int64_t extent(int64_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
  int64_t& pad_end(int64_t axis) { return pads[rank() + axis]; }
  bool pads_to_same() const { return auto_pad.starts_with("SAME"); }
  // Divides this much padding between both ends, as `auto_pad` says.
  void split_padding(int64_t axis, int64_t total);
  // Turns SAME_UPPER and SAME_LOWER into `pads`. A strided axis of `x` must have a fixed size.
  void resolve_same(Term x);

  Ints kernel;
  Ints strides;
  Ints dilations;
  Ints pads;
  std::string auto_pad;
};

// A list with `count` entries, which are all `fallback` if it is not given.
Ints per_axis(const Rewrite& r, std::string_view name, int64_t count, int64_t fallback);

// Zeros around the spatial axes of `x`. `pads` lists all beginnings, then all ends.
Term pad_spatial_axes(Term x, const Ints& pads);
// The same list as Pad takes it, with the batch and the channels.
Ints pads_of_all_axes(Ints pads);

}  // namespace nnferry::opset
