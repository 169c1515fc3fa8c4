// Pooling. Older versions lack `ceil_mode`, which becomes extra padding at the end, and `dilations`.

#include <algorithm>
#include <cmath>

#include "opset/rules.h"
#include "opset/shared/coordinates.h"
#include "opset/shared/pooling.h"

namespace nnferry::opset {
namespace {

int64_t window_count(SlidingWindow window, int64_t axis, int64_t size) {
  return (size + window.pads[axis] + window.pad_end(axis) - window.extent(axis)) / window.strides[axis] + 1;
}

void pad_instead_of_rounding_up(Rewrite& r) {
  r.drop("ceil_mode");
  if (!rounds_up(r)) return;
  SlidingWindow stated(r);
  SlidingWindow window = rounded_down(r, stated);
  if (window.pads == stated.pads) return;
  if (r.flag("count_include_pad")) {
    // The node's own padding counts in the average and the extra padding must not, so the former becomes a
    // Pad node.
    r.set_inputs({pad_spatial_axes(r.input(0), stated.pads)});
    r.drop("count_include_pad");
    for (size_t side = 0; side < window.pads.size(); ++side) window.pads[side] -= stated.pads[side];
    if (std::ranges::min(window.pads) < 0) unsupported("its padding is as wide as its window");
  }
  r.drop("auto_pad");
  r.set({"pads", window.pads});
}

// Before version 22, the formula for the output size also counts a window that starts inside the end padding.
void avoid_window_in_padding(Rewrite& r) {
  if (!rounds_up(r)) return;
  SlidingWindow window(r);
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    const int64_t stride = window.strides[axis];
    if (window.pad_end(axis) + stride <= window.extent(axis)) continue;
    const std::optional<int64_t> size = spatial_size(r.input(0), axis);
    if (!size || (window_count(window, axis, *size + stride - 1) - 1) * stride >= *size + window.pads[axis])
      return pad_instead_of_rounding_up(r);
  }
}

// A dilated MaxPool: gathers the elements of each window next to each other, then pools them without
// dilation. A tap in the padding repeats another tap, which does not change the maximum.
Term dilated_maximum(Rewrite& r, const SlidingWindow& stated) {
  if (r.wants(1))
    unsupported("MaxPool has no 'dilations' at opset {}, and its indices are used", r.target().opset);
  const SlidingWindow window = rounded_down(r, stated);
  Term x = r.input(0);
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    const int64_t size = x.fixed_size(axis + 2);
    require_small_table(window_count(window, axis, size), window.kernel[axis]);
    Ints indices;
    for (int64_t index = 0; index < window_count(window, axis, size); ++index) {
      Ints taps = taps_within(window, axis, index, 0, size);
      if (taps.empty()) unsupported("a dilated window covers only padding");
      taps.resize(window.kernel[axis], Ints::value_type{taps.back()});
      indices.insert(indices.end(), taps.begin(), taps.end());
    }
    x = x.gather(axis + 2, r.ints(indices));
  }
  return x.apply("MaxPool", {}, {{"kernel_shape", window.kernel}, {"strides", window.kernel}});
}

// If the node has dilations other than 1, replaces it by the result of `pool` and returns true.
template <class Pool>
bool replace_if_dilated(Rewrite& r, Pool pool) {
  r.drop("dilations");
  SlidingWindow window(r);
  if (window.dilations == Ints(window.rank(), 1)) return false;
  window.resolve_same(r.input(0));
  r.replace_with({pool(r, window)});
  return true;
}

void max_pool_before_10(Rewrite& r) {
  if (!replace_if_dilated(r, dilated_maximum)) pad_instead_of_rounding_up(r);
}

void lp_pool_before_18(Rewrite& r) {
  if (!replace_if_dilated(r, norm_by_convolution)) pad_instead_of_rounding_up(r);
}

void drop_indices(Rewrite& r) {
  r.keep_outputs(1);
  r.drop("storage_order");
}

void make_p_whole(Rewrite& r) {
  const double p = r.real("p");
  if (std::trunc(p) != p || std::abs(p) > INT32_MAX)
    unsupported("'p' is {}; from opset 2 on it must be whole", p);
  r.set({"p", static_cast<int64_t>(p)});
}

constexpr Step kPoolSteps[] = {
    {"AveragePool", 7},
    {"AveragePool", 10, nullptr, pad_instead_of_rounding_up},
    unchanged("AveragePool", 11),
    {"AveragePool", 19, nullptr, [](Rewrite& r) { replace_if_dilated(r, average_by_convolution); }},
    {"AveragePool", 22, nullptr, avoid_window_in_padding},
    {"GlobalLpPool", 2, make_p_whole},
    {"LpPool", 2, make_p_whole},
    unchanged("LpPool", 11),
    {"LpPool", 18, nullptr, lp_pool_before_18},
    {"LpPool", 22, nullptr, avoid_window_in_padding},
    {"MaxPool", 8, nullptr, drop_indices},
    {"MaxPool", 10, nullptr, max_pool_before_10},
    unchanged("MaxPool", 11),
    retyped("MaxPool", 12),
    {"MaxPool", 22, nullptr, avoid_window_in_padding},
    unchanged("MaxUnpool", 11),
};

}  // namespace

Steps pool_steps() { return kPoolSteps; }

}  // namespace nnferry::opset
