#pragma once

// What the version steps and the other forms of a pooling node share.

#include "opset/shared/sliding_window.h"

namespace nnferry::opset {

// The node's window, with SAME padding resolved.
SlidingWindow window_with_pads(Rewrite& r);

// Whether `ceil_mode` is set and has an effect.
bool rounds_up(Rewrite& r);

std::optional<int64_t> spatial_size(Term x, int64_t axis);

// The window with extra end padding, so that rounding down gives the same windows as the node's `ceil_mode`.
// No window starts inside the end padding.
SlidingWindow rounded_down(Rewrite& r, SlidingWindow window);

// The input coordinates of window number `index` that lie in [first, last).
Ints taps_within(const SlidingWindow& window, int64_t axis, int64_t index, int64_t first, int64_t last);

// AveragePool and LpPool as a depthwise Conv. The window's SAME padding must be resolved.
Term average_by_convolution(Rewrite& r, SlidingWindow stated);
Term norm_by_convolution(Rewrite& r, const SlidingWindow& stated);

}  // namespace nnferry::opset
