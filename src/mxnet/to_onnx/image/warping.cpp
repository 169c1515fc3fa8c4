// Operators that sample images at computed coordinates: spatial transformers and deformable convolutions.

#include "base/budget.h"
#include "mxnet/to_onnx/math/formulas.h"
#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/shared/shape_checks.h"
#include "mxnet/to_onnx/shared/values.h"
#include "mxnet/to_onnx/shared/window.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

// As [batch, 2, height, width], with x before y and the corner pixels at -1 and 1.
Term affine_grid(Builder& b, MxNode& n, size_t position) {
  const Term matrices = Term(b, n.input(position)).reshape({0, 2, 3, 1});
  const Ints size = n.tuple("target_shape", 2, 1, std::nullopt);
  const auto coordinates = [&](int64_t count) {
    return count_to(size_list(b, {count}), matrices.dtype()) * 2 / (count - 1) - 1;
  };
  const auto column = [&](int64_t index) { return matrices.slice(2, index, index + 1); };
  return column(0) * coordinates(size[1]) + (column(1) * coordinates(size[0]).unsqueeze({1}) + column(2));
}

Term flow_grid(Builder& b, MxNode& n) {
  n.ignore({"target_shape"});
  const Term flow = shaped_input(b, n, 0, {Dim::unknown(), 2, Dim::unknown(), Dim::unknown()});
  const auto along = [&](int64_t channel) {
    const Term size = flow.size(3 - channel);
    const Term coordinates =
        flow.slice(1, channel, channel + 1) + count_to(size, flow.dtype()).unsqueeze(iota(channel, 1));
    return coordinates / ((size.cast(flow.dtype()) - 1) / 2) - 1;
  };
  return concat({along(0), along(1)}, 1);
}

Value* grid_generator(Builder& b, MxNode& n) {
  return n.choice("transform_type", {"affine", "warp"}) == "affine" ? affine_grid(b, n, 0) : flow_grid(b, n);
}

Value* sampled(Builder& b, MxNode& n, Term grid) {
  n.ignore({"cudnn_off"});
  const Term x = shaped_input(b, n, 0, concatenate({grid.dim(0)}, unknown_shape(3)));
  return x.apply("GridSample", {to_channels_last(b, grid)}, {{"align_corners", 1}});
}

Value* bilinear_sampler(Builder& b, MxNode& n) {
  return sampled(b, n, shaped_input(b, n, 1, {Dim::unknown(), 2, Dim::unknown(), Dim::unknown()}));
}

Value* spatial_transformer(Builder& b, MxNode& n) {
  n.choice("transform_type", {"affine"});
  n.choice("sampler_type", {"bilinear"});
  return sampled(b, n, affine_grid(b, n, 1));
}

// The windows of a deformable convolution. ONNX's DeformConv is not used: it matches MXNet at the image edges
// only for the modulated variant, and before opset 19 it needs fixed sizes.
struct Deformation : Window {
  Dim windows_along(Term x, int axis) const {
    return floor_div(x.dim(axis + 2) + Dim(pad[axis]) * 2 - span(axis), stride[axis]) + 1;
  }

  // Where each tap reads along an axis, from `offsets` [images, 2 * taps, height, width].
  Term coordinates(Term offsets, int axis) const {
    const Term own = offsets.slice(1, axis, INT64_MAX, 2);
    std::vector<double> taps(affordable<double>(element_count(kernel)));
    for (int64_t tap = 0; tap < std::ssize(taps); ++tap) {
      const int64_t step = axis == 0 ? tap / kernel[1] : tap % kernel[1];
      taps[tap] = static_cast<double>(checked_multiply(step, dilate[axis]) - pad[axis]);
    }
    const Term starts = count_to(own.size(axis + 2), own.dtype()).unsqueeze(iota(1 - axis, 1)) * stride[axis];
    return (own + (numbers(own, taps).unsqueeze({1, 2}) + starts)).reshape({0, 0, -1, 1});
  }
};

// Each offset group is sampled as a separate image. The sampled taps then become the channels of a 1x1
// convolution.
Value* deformable_convolution(Builder& b, MxNode& n, bool modulated) {
  n.ignore({"workspace", "im2col_step"});
  n.choice("layout", {"NCHW"}, "NCHW");
  const Deformation d = {Window::read(n)};
  const int64_t taps = element_count(d.kernel);
  const int64_t filters = n.positive("num_filter");
  const int64_t groups = n.positive("num_group", 1);
  const int64_t offset_groups = n.positive("num_deformable_group", 1);
  const Term x = shaped_input(b, n, 0, unknown_shape(4));
  const auto per_tap = [&](size_t position, int64_t count) {
    const Shape shape = {x.dim(0), Dim(offset_groups) * count * taps, d.windows_along(x, 0),
                         d.windows_along(x, 1)};
    return shaped_input(b, n, position, shape);
  };
  const size_t weight_position = modulated ? 3 : 2;
  const Term weight(b, n.weight(weight_position, {filters, Dim::unknown(), d.kernel[0], d.kernel[1]}));
  Value* bias = n.flag("no_bias") ? nullptr : in_precision_of(b, n.weight(weight_position + 1, {filters}), x);
  const int64_t channels = checked_multiply(weight.fixed_size(1), groups);
  require_width(x.dim(1), channels, "channels");
  require(channels % offset_groups == 0, "num_deformable_group is {}; it must divide the {} channels",
          offset_groups, channels);

  const Term offsets = per_tap(1, 2).reshape({-1, 2 * taps, 0, 0});
  const Term points = concat({d.coordinates(offsets, 1), d.coordinates(offsets, 0)}, 3);
  const Term size = size_list(b, {x.size(3), x.size(2)}).cast(x.dtype());
  const Term samples = x.reshape({-1, channels / offset_groups, 0, 0})
                           .apply("GridSample", {(points * 2 + 1) / size - 1},
                                  {{"padding_mode", std::string(modulated ? "zeros" : "border")}});
  const Term shares = modulated
                          ? per_tap(2, 1)
                          : both(negated(points < 0), points < size).cast(x.dtype()).reduce("ReduceMin", {3});
  const Term weighted = samples * shares.reshape({samples.size(0), 1, taps, -1});
  const Term pointwise(b, in_precision_of(b, weight.reshape({filters, -1, 1, 1}), x));
  return weighted.reshape({x.size(0), checked_multiply(channels, taps), offsets.sizes(2, 4)})
      .apply("Conv", {pointwise, bias}, {{"group", groups}});
}

Value* plain_deformable(Builder& b, MxNode& n) { return deformable_convolution(b, n, false); }
Value* modulated_deformable(Builder& b, MxNode& n) { return deformable_convolution(b, n, true); }

template <size_t kFirstWeight>
Role weights_from(const SymbolNode&, size_t position) {
  return position < kFirstWeight ? Role::kData : Role::kWeight;
}

}  // namespace

Translations warping_translations() {
  return {
      {"BilinearSampler", bilinear_sampler, expects_images},
      {"GridGenerator", grid_generator},
      {"SpatialTransformer", spatial_transformer},
      {"_contrib_DeformableConvolution", plain_deformable, expects_images, weights_from<2>},
      {"_contrib_ModulatedDeformableConvolution", modulated_deformable, expects_images, weights_from<3>},
  };
}

}  // namespace nnferry::mxnet
