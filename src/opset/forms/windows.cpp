// Pooling and convolution with plainer attributes, or by other operators.

#include <algorithm>
#include <utility>
#include <vector>

#include "ops/tensor/movement.h"
#include "opset/forms/forms.h"
#include "opset/forms/reshaping.h"
#include "opset/shared/coordinates.h"
#include "opset/shared/elementwise.h"
#include "opset/shared/pooling.h"

namespace nnferry::opset {
namespace {

// A MaxPool takes two nodes for each tap along an axis.
constexpr int64_t kMaxSlicedTaps = 32;

bool has_padding(const SlidingWindow& window) { return window.pads != Ints(window.pads.size()); }
bool is_dilated(const SlidingWindow& window) { return window.dilations != Ints(window.rank(), 1); }

// Padding that changes no maximum. Repeating the edge needs no infinity, but a dilated window may skip the
// edge.
Term padded_for_maximum(Term x, const SlidingWindow& window) {
  if (!has_padding(window)) return x;
  Value* pads = x.builder().ints(pads_of_all_axes(window.pads));
  if (!is_dilated(window)) return x.apply("Pad", {pads}, {{"mode", "edge"}});
  only_if(is_float(x.dtype()));
  return x.apply("Pad", {pads, x.like(-kInfinity)});
}

// The weights with `gap - 1` zeros between neighbours along the axis.
Tensor spread_weights(const Tensor& weights, int64_t axis, int64_t gap) {
  const int64_t taps = weights.dim(axis);
  require_small_table(static_cast<double>(weights.size()), static_cast<double>(gap));
  const Tensor zeros = Tensor::zeros(weights.dtype(), narrow(weights, axis, 0, 1).shape());
  Ints sources((taps - 1) * gap + 1, taps);
  for (int64_t tap = 0; tap < taps; ++tap) sources[tap * gap] = tap;
  return take_along(concatenate(std::vector{weights, zeros}, axis), axis, sources);
}

// `x` with `gap - 1` zeros behind each element along the axis. It needs no tensor of more than four axes.
Term spread_image(Term x, int64_t axis, int64_t gap) {
  if (gap == 1) return x;
  Shape shape = x.shape();
  const Dim rows = product(part_of(shape, 1, axis + 1)), rest = product(part_of(shape, axis + 1, x.rank()));
  const Term spread = pad_spatial_axes(reshaped_to(x, {shape[0], rows, 1, rest}), {0, 0, gap - 1, 0});
  shape[axis] = shape[axis] * gap;
  return reshaped_to(spread, shape);
}

// The window of a ConvTranspose, with the pads that its `auto_pad` or `output_shape` stands for.
SlidingWindow transposed_window(Rewrite& r) {
  SlidingWindow window(r);
  if (!window.pads_to_same() && !r.has("output_shape")) return window;
  const Term x = r.input(0), y = r.term(r.node().output());
  const Ints extra = per_axis(r, "output_padding", window.rank(), 0);
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    const Dim whole = (x.dim(axis + 2) - 1) * window.strides[axis] + extra[axis] + window.extent(axis);
    const int64_t total = (whole - y.dim(axis + 2)).constant().value_or(-1);
    only_if(total >= 0);
    window.split_padding(axis, total);
  }
  return window;
}

// From [inputs, outputs of a group, taps...] to [outputs, inputs of a group, taps...], with the taps
// reversed.
Tensor weights_for_convolution(const Tensor& weights, int64_t groups) {
  const int64_t inputs = weights.dim(0) / groups, outputs = weights.dim(1);
  Ints reversed = iota(weights.size() / (groups * inputs * outputs));
  std::ranges::reverse(reversed);
  const Tensor grouped = weights.reshaped({groups, inputs, outputs, std::ssize(reversed)});
  Ints shape = weights.shape();
  shape[0] = groups * outputs;
  shape[1] = inputs;
  return take_along(transpose(grouped, {0, 2, 1, 3}), 3, reversed).reshaped(shape);
}

Tensor constant_weights(Rewrite& r) {
  const std::optional<Tensor>& weights = r.input(1).fact().constant;
  only_if(weights && weights->size() > 0);
  return *weights;
}

}  // namespace

// PyTorch sets `count_include_pad` even where there is no padding to count.
Values without_counted_padding(Rewrite& r) {
  only_if(r.has("count_include_pad") && !has_padding(window_with_pads(r)));
  return r.repeat(r.node(), inputs_of(r.node()), attributes_without(r.node(), {"count_include_pad"}));
}

Values with_padding_before(Rewrite& r) {
  const Node& node = r.node();
  const SlidingWindow window = window_with_pads(r);
  only_if(has_padding(window) && node.outputs().size() == 1);
  only_if(!node.is("AveragePool") || r.flag("count_include_pad"));
  Values inputs = inputs_of(node);
  inputs[0] =
      node.is("MaxPool") ? padded_for_maximum(r.input(0), window) : pad_spatial_axes(r.input(0), window.pads);
  const Attributes attributes = attributes_without(node, {"auto_pad", "count_include_pad", "pads"});
  const Term y = r.term(r.repeat(node, inputs, attributes).front());
  // Rounding up may now add a window that starts in what was padding.
  only_if(!r.flag("ceil_mode") || y.shape() == Builder::shape(node.output()));
  return {y};
}

// A runtime that gets the size of a causal convolution wrong fails only at a later node.
Values with_uneven_padding_before(Rewrite& r) {
  const Ints pads = window_with_pads(r).pads;
  const auto ends = pads.begin() + std::ssize(pads) / 2;
  only_if(!std::equal(pads.begin(), ends, ends));
  return with_padding_before(r);
}

Values pool_as_convolution(Rewrite& r) { return {average_by_convolution(r, window_with_pads(r))}; }

// Along one axis after the other, the maximum of a strided Slice for each tap.
Values max_pool_as_slices(Rewrite& r) {
  const SlidingWindow window = rounded_down(r, window_with_pads(r));
  only_if(!r.wants(1) && std::ranges::max(window.kernel) <= kMaxSlicedTaps);
  Term x = padded_for_maximum(r.input(0), window);
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    const auto tap_values = [&, whole = x](int64_t tap) {
      const int64_t first = tap * window.dilations[axis], behind = window.extent(axis) - 1 - first;
      return whole.slice(axis + 2, first, behind == 0 ? INT64_MAX : -behind, window.strides[axis]);
    };
    x = tap_values(0);
    for (int64_t tap = 1; tap < window.kernel[axis]; ++tap) x = binary("Max", x, tap_values(tap));
  }
  return {x};
}

Values with_dilated_weights(Rewrite& r) {
  SlidingWindow window(r);
  only_if(is_dilated(window));
  Tensor weights = constant_weights(r);
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    weights = spread_weights(weights, axis + 2, window.dilations[axis]);
    window.kernel[axis] = window.extent(axis);
  }
  Values inputs = inputs_of(r.node());
  inputs[1] = r.constant(weights);
  const Attributes attributes = attributes_without(r.node(), {"dilations"});
  return r.repeat(r.node(), inputs, with_attribute(attributes, {"kernel_shape", window.kernel}));
}

Values transposed_with_pads(Rewrite& r) {
  only_if(r.text("auto_pad") != "NOTSET" || r.has("output_shape"));
  const Attributes attributes = attributes_without(r.node(), {"auto_pad", "output_shape"});
  return r.repeat(r.node(), inputs_of(r.node()),
                  with_attribute(attributes, {"pads", transposed_window(r).pads}));
}

// The strides become zeros between the input's elements.
Values transposed_as_convolution(Rewrite& r) {
  SlidingWindow window = transposed_window(r);
  const Ints extra = per_axis(r, "output_padding", window.rank(), 0);
  Term x = r.input(0);
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    const int64_t stride = window.strides[axis], reach = window.extent(axis) - 1;
    const int64_t before = reach - window.pads[axis];
    const int64_t after = reach - window.pad_end(axis) + extra[axis] - (stride - 1);
    x = spread_image(x, axis + 2, stride);
    x = x.slice(axis + 2, std::max<int64_t>(-before, 0), after < 0 ? after : INT64_MAX);
    window.pads[axis] = std::max<int64_t>(before, 0);
    window.pad_end(axis) = std::max<int64_t>(after, 0);
  }
  const int64_t groups = r.integer("group");
  return {x.apply("Conv",
                  {r.constant(weights_for_convolution(constant_weights(r), groups)), r.node().input(2)},
                  {{"dilations", window.dilations},
                   {"group", groups},
                   {"kernel_shape", window.kernel},
                   {"pads", window.pads}})};
}

}  // namespace nnferry::opset
