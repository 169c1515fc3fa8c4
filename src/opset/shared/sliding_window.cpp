#include "opset/shared/sliding_window.h"

#include <algorithm>

namespace nnferry::opset {

Ints per_axis(const Rewrite& r, std::string_view name, int64_t count, int64_t fallback) {
  Ints values = r.integers(name);
  if (values.empty()) values.assign(count, fallback);
  const auto fits = [&](int64_t value) { return value >= fallback && value <= INT32_MAX; };
  require(std::ssize(values) == count && std::ranges::all_of(values, fits),
          "'{}' is {}; it needs {} values from {} to {}", name, to_string(values), count, fallback,
          INT32_MAX);
  return values;
}

SlidingWindow::SlidingWindow(Rewrite& r)
    : kernel(r.integers("kernel_shape")), auto_pad(r.text("auto_pad", "NOTSET")) {
  if (kernel.empty()) {
    const Term weights = r.input(1);
    for (int64_t axis = 2; axis < weights.rank(); ++axis) kernel.push_back(weights.fixed_size(axis));
  }
  strides = per_axis(r, "strides", rank(), 1);
  dilations = per_axis(r, "dilations", rank(), 1);
  pads = pads_to_same() || auto_pad == "VALID" ? Ints(2 * rank()) : per_axis(r, "pads", 2 * rank(), 0);
}

void SlidingWindow::split_padding(int64_t axis, int64_t total) {
  pads[axis] = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
  pad_end(axis) = total - pads[axis];
}

void SlidingWindow::resolve_same(Term x) {
  if (!pads_to_same()) return;
  for (int64_t axis = 0; axis < rank(); ++axis) {
    const int64_t from_last_start = strides[axis] == 1 ? 1 : (x.fixed_size(axis + 2) - 1) % strides[axis] + 1;
    split_padding(axis, std::max<int64_t>(extent(axis) - from_last_start, 0));
  }
}

Ints pads_of_all_axes(Ints pads) {
  pads.insert(pads.begin() + std::ssize(pads) / 2, 2, 0);
  pads.insert(pads.begin(), 2, 0);
  return pads;
}

Term pad_spatial_axes(Term x, const Ints& pads) {
  return pads == Ints(pads.size()) ? x : x.apply("Pad", {x.builder().ints(pads_of_all_axes(pads))});
}

}  // namespace nnferry::opset
