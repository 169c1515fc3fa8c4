#include <algorithm>
#include <limits>

#include "mxnet/from_onnx/onnx_node.h"
#include "mxnet/from_onnx/shaping.h"
#include "ops/nn/conv.h"

namespace nnferry::mxnet::from_onnx {
namespace {

// The padding at both ends of each spatial axis. MXNet's convolution and pooling support only symmetric
// padding.
struct Margins {
  Ints begin;
  Ints end;

  Sym around(const Sym& x, const Shape& shape, double filler) const {
    Ints pads = {0, 0};
    pads.insert(pads.end(), begin.begin(), begin.end());
    pads.insert(pads.end(), {0, 0});
    pads.insert(pads.end(), end.begin(), end.end());
    return padded(x, shape, pads, Tensor::scalar(filler));
  }
};

Margins margins_of(const Window& window, const Shape& x) {
  const int64_t axes = window.spatial_rank();
  if (axes > 3) unsupported("MXNet's windows have at most 3 axes, not {}", axes);
  Margins margins = {{window.pads.begin(), window.pads.begin() + axes},
                     {window.pads.begin() + axes, window.pads.end()}};
  for (int64_t axis = 0; window.pads_to_same() && axis < axes; ++axis) {
    const int64_t stride = window.strides[axis];
    const int64_t last_step =
        stride == 1 || window.extent(axis) == 1 ? 1 : (fixed(x[axis + 2]) - 1) % stride + 1;
    const int64_t total = std::max<int64_t>(window.extent(axis) - last_step, 0);
    margins.begin[axis] = window.auto_pad == AutoPad::kSameUpper ? total / 2 : total - total / 2;
    margins.end[axis] = total - margins.begin[axis];
  }
  return margins;
}

Sym filtered(const OnnxNode& n, const char* op, const Sym& x, const Ints& pad, bool with_bias,
             MxAttributes attributes = {}) {
  const auto [window, groups] = Conv::read(n);
  attributes.insert(attributes.end(), {{"kernel", window.kernel},
                                       {"stride", window.strides},
                                       {"dilate", window.dilations},
                                       {"pad", pad},
                                       {"num_filter", fixed(n.result_shape()[1])},
                                       {"num_group", groups},
                                       {"no_bias", !with_bias}});
  return x.apply(op, attributes, with_bias ? Syms{n.sym(1), n.sym(2)} : Syms{n.sym(1)});
}

Syms conv(const OnnxNode& n, const char* op) {
  const Window window = Conv::read(n).window;
  const Margins margins = margins_of(window, n.shape(0));
  if (window.spatial_rank() == 3 && window.dilations != Ints(3, 1))
    unsupported("MXNet does not dilate in 3-D");
  if (margins.begin == margins.end) return {filtered(n, op, n.real_sym(0), margins.begin, n.has_input(2))};
  const Sym x = margins.around(n.real_sym(0), n.shape(0), 0);
  return {filtered(n, op, x, Ints(window.spatial_rank()), n.has_input(2))};
}

Syms conv_transpose(const OnnxNode& n, const char* op) {
  const Window window = Conv::read(n).window;
  const int64_t axes = window.spatial_rank();
  if (axes > 2) unsupported("on a CPU, MXNet's Deconvolution has at most 2 axes");
  const Ints extra = read_per_axis(n, "output_padding", axes, 0);
  Shape whole = n.result_shape();
  Margins growth;
  Ints pad;
  Ints adjustment;
  bool is_native = true;
  for (int64_t axis = 0; axis < axes; ++axis) {
    whole[axis + 2] = (n.shape(0)[axis + 2] - 1) * window.strides[axis] + window.extent(axis);
    const int64_t excess = fixed(whole[axis + 2] - n.result_shape()[axis + 2]);
    int64_t begin = window.pads[axis];
    if (n.has("output_shape") || window.pads_to_same()) {
      const int64_t total = std::max<int64_t>(excess + extra[axis], 0);
      begin = window.auto_pad == AutoPad::kSameUpper ? total / 2 : total - total / 2;
    }
    growth.begin.push_back(-begin);
    growth.end.push_back(begin - excess);
    pad.push_back(begin);
    adjustment.push_back(2 * begin - excess);
    is_native = is_native && adjustment.back() >= 0 && adjustment.back() < window.strides[axis];
  }
  if (is_native) return {filtered(n, op, n.real_sym(0), pad, n.has_input(2), {{"adj", adjustment}})};
  const Sym y = growth.around(filtered(n, op, n.real_sym(0), Ints(axes), false), whole, 0);
  if (!n.has_input(2)) return {y};
  return {y.with("broadcast_add", reshaped(n.sym(2), n.shape(2), concatenate(n.shape(2), Shape(axes, 1))))};
}

// Whether MXNet's Pooling can do it directly. Its "full" convention rounds up like `ceil_mode`, but also
// keeps a window that starts in the padding.
bool pools_natively(const Window& window, const Margins& margins) {
  for (int64_t axis = 0; axis < window.spatial_rank(); ++axis) {
    const int64_t reach = margins.end[axis] + (window.ceil_mode ? window.strides[axis] : 1);
    if (reach > window.kernel[axis]) return false;
  }
  return margins.begin == margins.end;
}

// MXNet's Pooling has no dilation. Each tap of the window is a slice, one axis at a time.
Sym pooled_by_slices(Sym x, const Window& window, const char* combination) {
  constexpr int64_t kMaxTaps = 1024;
  for (int64_t axis = 0; axis < window.spatial_rank(); ++axis) {
    if (window.kernel[axis] > kMaxTaps) unsupported("its dilated window has more than {} taps", kMaxTaps);
    const auto tap = [&, input = x](int64_t index) {
      const int64_t before = index * window.dilations[axis];
      const int64_t after = window.extent(axis) - 1 - before;
      return strided(input, axis + 2, before, after == 0 ? INT64_MAX : -after, window.strides[axis]);
    };
    x = tap(0);
    for (int64_t index = 1; index < window.kernel[axis]; ++index) x = x.with(combination, tap(index));
  }
  return x;
}

// `kind` is max, avg or sum.
Sym pooled(const OnnxNode& n, const Sym& x, const std::string& kind) {
  Window window = Window::read(n, n.integers("kernel_shape"));
  const int64_t axes = window.spatial_rank();
  const bool is_dilated = window.dilations != Ints(axes, 1);
  window.ceil_mode = window.ceil_mode && !window.pads_to_same();
  const Shape& shape = n.shape(0);
  const Margins margins = margins_of(window, shape);
  const bool counts_pads = n.flag("count_include_pad");
  const auto pool = [&](const Sym& input, const std::string& type, MxAttributes attributes = {}) {
    if (is_dilated)
      return pooled_by_slices(input, window, type == "max" ? "broadcast_maximum" : "broadcast_add");
    attributes.insert(attributes.end(),
                      {{"pool_type", type}, {"kernel", window.kernel}, {"stride", window.strides}});
    return input.apply("Pooling", attributes);
  };
  if (!is_dilated && pools_natively(window, margins)) {
    MxAttributes attributes = {{"pad", margins.begin},
                               {"pooling_convention", window.ceil_mode ? "full" : "valid"}};
    if (kind == "avg") attributes.emplace_back("count_include_pad", counts_pads);
    return pool(x, kind, attributes);
  }

  Margins reached = margins;
  for (int64_t axis = 0; window.ceil_mode && axis < axes; ++axis) {
    const Dim span = (n.result_shape()[axis + 2] - 1) * window.strides[axis] + window.extent(axis);
    reached.end[axis] = fixed(span - shape[axis + 2]) - margins.begin[axis];
  }
  if (kind == "max") {
    const double lowest = x.dtype == DType::kDouble ? std::numeric_limits<double>::lowest()
                                                    : std::numeric_limits<float>::lowest();
    return pool(reached.around(x, shape, lowest), kind);
  }
  const Sym sums = pool(reached.around(x, shape, 0), "sum");
  if (kind == "sum") return sums;

  // The divisors come from pooling a tensor of ones in the same way.
  Shape counted = concatenate({1, 1}, part_of(shape, 2, axes + 2));
  for (int64_t axis = 0; counts_pads && axis < axes; ++axis) {
    counted[axis + 2] += margins.begin[axis] + margins.end[axis];
    reached.begin[axis] = 0;
    reached.end[axis] -= margins.end[axis];
  }
  const Sym ones = filled(n.builder(), counted, 1, x.dtype);
  return sums.with("broadcast_div", pool(reached.around(ones, counted, 0), "sum"));
}

Syms pool(const OnnxNode& n, const char* kind) {
  if (n.needs(1)) unsupported("MXNet's Pooling gives no indices");
  const Sym x = n.sym(0);
  return {pooled(n, is_float(x.dtype) ? x : x.cast(DType::kFloat), kind).cast(x.dtype)};
}

// MXNet's own lp pooling takes no absolute value.
Syms lp_pool(const OnnxNode& n, const char*) {
  const double p = n.real("p");
  const Sym powers = n.real_sym(0).apply("abs").with("_power_scalar", p);
  return {pooled(n, powers, "sum").with("_power_scalar", 1 / p)};
}

Syms global_pool(const OnnxNode& n, const char* kind) {
  if (n.rank(0) < 3) return {n.sym(0)};
  require_rank_within(n.shape(0));
  return {n.real_sym(0).apply(
      "Pooling", {{"pool_type", kind}, {"global_pool", true}, {"kernel", Ints(n.rank(0) - 2, 1)}})};
}

Syms max_roi_pool(const OnnxNode& n, const char*) {
  const double scale = n.real("spatial_scale");
  if (scale <= 0 || scale > 1) unsupported("MXNet takes a spatial scale up to 1, not {}", scale);
  const MxAttributes attributes = {{"pooled_size", n.integers("pooled_shape")}, {"spatial_scale", scale}};
  return {n.real_sym(0).apply("ROIPooling", attributes, {n.sym(1)})};
}

// The integer factor by which both height and width grow, or 0 if there is none.
int64_t whole_factor(const OnnxNode& n) {
  constexpr int64_t kMaxFactor = 64;
  const Shape& x = n.shape(0);
  if (x.size() != 4 || n.text("keep_aspect_ratio_policy") != "stretch") return 0;
  const std::vector<double> scales = n.reals("scales");
  for (int64_t factor = 1; factor <= kMaxFactor; ++factor) {
    const auto is_exact = [&](double scale) { return scale == 1 || scale == static_cast<double>(factor); };
    if (n.result_shape() == Shape{x[0], x[1], x[2] * factor, x[3] * factor})
      return std::ranges::all_of(scales, is_exact) ? factor : 0;
  }
  return 0;
}

// Any other kind of Resize is left to its decomposition.
Syms resize(const OnnxNode& n, const char*) {
  const int64_t factor = whole_factor(n);
  const std::string coordinates = n.text("coordinate_transformation_mode");
  const std::string rounding = n.text("nearest_mode");
  const bool is_centered =
      coordinates.find("half_pixel") != std::string::npos && !coordinates.starts_with("tf");
  const bool repeats =
      is_centered ? rounding.starts_with("round") : coordinates == "asymmetric" && rounding == "floor";
  if (factor > 0 && n.text("mode") == "nearest" && repeats)
    return {
        n.real_sym(0).apply("UpSampling", {{"scale", factor}, {"sample_type", "nearest"}, {"num_args", 1}})};
  if (factor > 0 && n.text("mode") == "linear" && (is_centered || coordinates == "align_corners")) {
    const MxAttributes attributes = {
        {"scale_height", factor}, {"scale_width", factor}, {"align_corners", !is_centered}};
    return {n.real_sym(0).apply("_contrib_BilinearResize2D", attributes)};
  }
  unsupported("MXNet has no such resizing");
}

constexpr Translation kWindowTranslations[] = {
    {"AveragePool", pool, "avg"},
    {"Conv", conv, "Convolution"},
    {"ConvTranspose", conv_transpose, "Deconvolution"},
    {"GlobalAveragePool", global_pool, "avg"},
    {"GlobalMaxPool", global_pool, "max"},
    {"LpPool", lp_pool},
    {"MaxPool", pool, "max"},
    {"MaxRoiPool", max_roi_pool},
    {"Resize", resize},
};

}  // namespace

Translations window_translations() { return kWindowTranslations; }

}  // namespace nnferry::mxnet::from_onnx
