#include <algorithm>
#include <limits>

#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/shared/shape_checks.h"
#include "mxnet/to_onnx/shared/values.h"
#include "mxnet/to_onnx/shared/window.h"
#include "mxnet/to_onnx/translation.h"
#include "mxnet/upgrade.h"

namespace nnferry::mxnet {
namespace {

Value* padded_spatially(Builder& b, Value* x, const Ints& spatial_pads, double fill) {
  Ints pads = joined({0, 0}, spatial_pads);
  pads.insert(pads.begin() + b.rank(x), 2, 0);
  return b.op("Pad", {x, b.ints(pads), b.scalar_like(fill, x)});
}

// MXNet's conventions that round the output size up are expressed as extra padding at the end. ONNX's
// `ceil_mode` is not equivalent: it drops a last window that starts in the padding.
struct Windows {
  Ints kernel;
  Ints stride;
  Ints pad;
  Ints overhang;  // how far the last window extends past `pad`; for a dynamic size, its maximum

  Ints pads() const {
    Ints ends = pad;
    for (size_t axis = 0; axis < ends.size(); ++axis) ends[axis] += overhang[axis];
    return joined(pad, ends);
  }

  // Whether every window holds part of the input, as runtimes demand.
  bool touch_input() const {
    for (size_t axis = 0; axis < kernel.size(); ++axis) {
      if (pad[axis] + overhang[axis] >= kernel[axis]) return false;
    }
    return true;
  }

  Value* pool(Builder& b, const char* op_type, Value* x, Attributes attributes = {}) const {
    attributes.insert(attributes.end(), {{"kernel_shape", kernel}, {"strides", stride}, {"pads", pads()}});
    return b.op(op_type, {x}, std::move(attributes));
  }

  // Like `pool`, but pads explicitly with `fill` if a window could lie entirely in the padding.
  Value* pool_filled(Builder& b, const char* op_type, Value* x, double fill,
                     Attributes attributes = {}) const {
    if (touch_input()) return pool(b, op_type, x, std::move(attributes));
    const Ints none(kernel.size(), 0);
    return Windows{kernel, stride, none, none}.pool(b, op_type, padded_spatially(b, x, pads(), fill),
                                                    std::move(attributes));
  }
};

int64_t most_overhang(std::string_view convention, int64_t kernel, int64_t stride) {
  if (convention == "full") return stride - 1;
  if (convention == "same") return kernel - 1;
  if (convention == kEarlyPooling) return std::min(stride, kernel) - 1;
  return 0;
}

Windows read_windows(MxNode& n, std::string_view convention, const Value* x) {
  Windows w = {.kernel = read_kernel(n)};
  const int64_t axes = std::ssize(w.kernel);
  w.stride = n.tuple("stride", axes, 1, 1);
  // MXNet 1.9 accepts "same" only with a `pad` of three zeros, although it has one axis.
  w.pad =
      convention == "same" && n.tuple("pad") == Ints{0, 0, 0} ? Ints(axes, 0) : n.tuple("pad", axes, 0, 0);
  require_rank(x, axes + 2);
  require(convention != "same" || w.pad == Ints{0},
          "pooling_convention is 'same'; MXNet has that for one axis without padding only");
  for (int64_t axis = 0; axis < axes; ++axis) {
    const Dim slack = Builder::dim(x, axis + 2) + 2 * w.pad[axis] - w.kernel[axis];
    require(less(slack, 0) != Truth::kYes, "kernel {} is larger than its input {}", to_string(w.kernel),
            to_string(Builder::shape(x)));
    const int64_t most = most_overhang(convention, w.kernel[axis], w.stride[axis]);
    const Dim needed = max(floor_div(slack + most, w.stride[axis]) * w.stride[axis] - slack, 0);
    w.overhang.push_back(most == 0 ? 0 : needed.constant().value_or(most));
  }
  return w;
}

double lowest_of(DType dtype) {
  if (dtype == DType::kFloat16) return -65504;
  if (dtype == DType::kFloat) return std::numeric_limits<float>::lowest();
  if (dtype == DType::kDouble) return std::numeric_limits<double>::lowest();
  return dtype == DType::kInt8 ? INT8_MIN : 0;
}

// Divides by the kernel's size, wherever the window lies.
Value* whole_window_mean(Builder& b, Value* x, const Windows& w) {
  return w.pool_filled(b, "AveragePool", x, 0, {{"count_include_pad", 1}});
}

// Average pooling where a window may lie outside the input. Such a window gives 0, except in 3-D, where MXNet
// computes 0 / 0 and gives NaN.
Value* average_of_any_window(Term x, const Windows& w, bool count_pad) {
  Term means(x.builder(), whole_window_mean(x.builder(), x, w));
  for (int64_t axis = 2; axis < x.rank(); ++axis) {
    const int64_t kernel = w.kernel[axis - 2];
    const int64_t pad = w.pad[axis - 2];
    const int64_t margin = count_pad ? pad : 0;
    const Term starts = count_to(means.size(axis), DType::kFloat) * w.stride[axis - 2] - pad;
    const Term ends = binary("Min", starts + kernel, x.size(axis).cast(DType::kFloat) + margin);
    const Term extent = ends - binary("Max", starts, -margin);
    const Term share = (x.rank() == 5 ? extent : binary("Max", extent, 1)) / kernel;
    means = means / share.cast(x.dtype()).unsqueeze(iota(x.rank() - 1 - axis, 1));
  }
  return means;
}

// The divisor may count the declared padding, but never the overhang.
Value* average(Builder& b, Value* x, const Windows& w, bool count_pad) {
  if (count_pad && std::ranges::max(w.overhang) == 0) return whole_window_mean(b, x, w);
  Windows inner = w;
  if (count_pad) std::ranges::fill(inner.pad, 0);
  if (!inner.touch_input()) return average_of_any_window(Term(b, x), w, count_pad);
  return inner.pool(b, "AveragePool",
                    inner.pad == w.pad ? x : padded_spatially(b, x, joined(w.pad, w.pad), 0));
}

// For odd p, MXNet takes no absolute values: p = 1 gives the plain sum, and p = 3 a signed result.
Value* odd_norm(Builder& b, Value* x, int64_t p, const std::function<Value*(Value*)>& sum) {
  if (p == 1) return sum(x);
  require(p == 3, "attribute 'p_value' is {}; it must be 1, 2 or 3", p);
  Value* cubes = sum(b.op("Pow", {x, b.scalar_like(3, x)}));
  Value* root = b.op("Pow", {b.op("Abs", {cubes}), b.scalar_like(1.0 / 3, x)});
  return b.op("Mul", {b.op("Sign", {cubes}), root});
}

Value* pool_channels_first(Builder& b, MxNode& n, Value* x) {
  const std::string_view type = n.choice("pool_type", {"max", "avg", "sum", "lp"}, "max");
  const std::string_view convention =
      n.choice("pooling_convention", {"valid", "full", "same", kEarlyPooling}, "valid");
  const bool count_pad = n.flag("count_include_pad", true);
  n.ignore({"cudnn_off", "p_value"});
  const int64_t p = type == "lp" ? n.integer("p_value") : 1;

  if (n.flag("global_pool")) {
    n.ignore({"kernel", "stride", "pad"});
    if (type == "max") return b.op("GlobalMaxPool", {x});
    if (type == "avg") return b.op("GlobalAveragePool", {x});
    const Ints axes = iota(b.rank(x) - 2, 2);
    if (p == 2) return b.op("ReduceL2", {x, b.ints(axes)});
    return odd_norm(b, x, p, [&](Value* terms) { return b.op("ReduceSum", {terms, b.ints(axes)}); });
  }

  if (convention == kEarlyPooling) {
    n.note(
        "the graph is from before July 2016, so Pooling rounds sizes up as its own MXNet did; MXNet 1.9 "
        "would round them down");
  }
  const Windows w = read_windows(n, convention, x);
  if (type == "max") return w.pool_filled(b, "MaxPool", x, lowest_of(b.dtype(x)));
  if (type == "avg")
    return convention == kEarlyPooling ? whole_window_mean(b, x, w) : average(b, x, w, count_pad);
  if (p == 2) return w.pool_filled(b, "LpPool", x, 0);
  return odd_norm(b, x, p, [&](Value* terms) {
    const auto volume = static_cast<double>(element_count(w.kernel));
    return b.op("Mul", {whole_window_mean(b, terms, w), b.scalar_like(volume, x)});
  });
}

Value* pooling(Builder& b, MxNode& n) {
  Value* x = n.input(0);
  require(b.rank(x) >= 3, "it needs an input of rank 3 to 5, but gets {}", to_string(b.shape(x)));
  if (!has_channels_last(n)) return pool_channels_first(b, n, x);
  return to_channels_last(b, pool_channels_first(b, n, to_channels_first(b, x)));
}

// The rank from the kernel, and the channels from the consumers.
Fact pooling_expects(BackwardQuery& node) {
  if (node.attributes.flag("global_pool")) return {};
  const int64_t rank = std::ssize(read_kernel(node.attributes)) + 2;
  const int64_t channel_axis = has_channels_last(node.attributes) ? rank - 1 : 1;
  Shape shape = unknown_shape(rank);
  if (node.output.rank() == rank) shape[channel_axis] = (*node.output.shape)[channel_axis];
  return Fact::tensor(node.output.dtype, shape);
}

}  // namespace

Translations pooling_translations() {
  return {
      {"Pooling", pooling, pooling_expects},
  };
}

}  // namespace nnferry::mxnet
