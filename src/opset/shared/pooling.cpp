#include "opset/shared/pooling.h"

#include <algorithm>
#include <vector>

#include "opset/shared/coordinates.h"

namespace nnferry::opset {
namespace {

Term window_sums(Term x, const SlidingWindow& window) {
  const int64_t channels = x.fixed_size(1);
  require_small_table(channels, element_count(window.kernel));
  Ints shape = window.kernel;
  shape.insert(shape.begin(), {channels, 1});
  const Tensor ones = Tensor::of(shape, std::vector<float>(element_count(shape), 1)).cast(x.dtype());
  return x.apply("Conv", {x.builder().constant(ones)},
                 {{"group", channels},
                  {"strides", window.strides},
                  {"dilations", window.dilations},
                  {"pads", window.pads}});
}

}  // namespace

SlidingWindow window_with_pads(Rewrite& r) {
  SlidingWindow window(r);
  window.resolve_same(r.input(0));
  return window;
}

bool rounds_up(Rewrite& r) { return r.flag("ceil_mode") && !r.text("auto_pad").starts_with("SAME"); }

std::optional<int64_t> spatial_size(Term x, int64_t axis) {
  return x.fact().shape ? x.dim(axis + 2).constant() : std::nullopt;
}

SlidingWindow rounded_down(Rewrite& r, SlidingWindow window) {
  if (!rounds_up(r)) return window;
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    const int64_t stated = window.pad_end(axis);
    const int64_t stride = window.strides[axis];
    int64_t& end = window.pad_end(axis);
    end = std::min(stated + stride - 1, window.extent(axis) - 1);
    if (const std::optional<int64_t> size = spatial_size(r.input(0), axis)) {
      const int64_t unreached = (*size + window.pads[axis] + end - window.extent(axis)) % stride;
      end = std::max(end - unreached, std::min(stated, end));
    }
  }
  return window;
}

Ints taps_within(const SlidingWindow& window, int64_t axis, int64_t index, int64_t first, int64_t last) {
  Ints taps;
  for (int64_t tap = 0; tap < window.kernel[axis]; ++tap) {
    const int64_t source = index * window.strides[axis] - window.pads[axis] + tap * window.dilations[axis];
    if (source >= first && source < last) taps.push_back(source);
  }
  return taps;
}

Term average_by_convolution(Rewrite& r, SlidingWindow stated) {
  const Term x = r.input(0);
  SlidingWindow window = rounded_down(r, stated);
  const bool counts_padding = r.flag("count_include_pad");
  Term y = window_sums(at_least_float(x), window);
  double whole_taps = 1;
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    const int64_t before = counts_padding ? stated.pads[axis] : 0;
    const int64_t after = counts_padding ? stated.pad_end(axis) : 0;
    if (window.pads[axis] == before && window.pad_end(axis) <= after) {
      whole_taps *= static_cast<double>(window.kernel[axis]);
      continue;
    }
    const int64_t size = x.fixed_size(axis + 2);
    require_small_table(y.fixed_size(axis + 2), window.kernel[axis]);
    Ints counts(y.fixed_size(axis + 2));
    for (int64_t index = 0; index < std::ssize(counts); ++index)
      counts[index] =
          std::max<int64_t>(std::ssize(taps_within(window, axis, index, -before, size + after)), 1);
    Ints shape(window.rank() - axis, 1);
    shape.front() = std::ssize(counts);
    y = y / r.term(r.constant(Tensor::of(shape, counts).cast(y.dtype())));
  }
  return (whole_taps == 1 ? y : y / whole_taps).cast(x.dtype());
}

Term norm_by_convolution(Rewrite& r, const SlidingWindow& stated) {
  const Term x = r.input(0);
  const Term wide = at_least_float(x);
  const double p = r.real("p");
  const Term sums = window_sums(binary("Pow", wide.apply("Abs"), p), rounded_down(r, stated));
  return binary("Pow", sums, 1 / p).cast(x.dtype());
}

}  // namespace nnferry::opset
