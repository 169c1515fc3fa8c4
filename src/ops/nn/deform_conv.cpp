#include <vector>

#include "base/budget.h"
#include "ops/core/operator.h"
#include "ops/image/point_sampler.h"
#include "ops/math/multiply_matrices.h"
#include "ops/nn/conv.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"
#include "ops/traits/cost.h"

namespace nnferry {
namespace {

// A convolution whose every tap is moved by an offset and scaled by a mask.
struct DeformConv {
  enum Input { kX, kWeights, kOffset, kBias, kMask };

  Conv conv;
  int64_t offset_groups;

  static DeformConv read(const Operands& op) {
    const int64_t offset_groups = op.integer("offset_group");
    require(offset_groups > 0, "'offset_group' is {}; it must be positive", offset_groups);
    return {Conv::read(op), offset_groups};
  }

  void infer(Infer& c) const {
    Shape y = conv.output_shape(c, kX, kWeights, kBias);
    const int64_t channels = conv.window.input_shape(c, kX)[1].constant().value_or(0);
    require(channels % offset_groups == 0, "{} channels do not divide into {} offset groups", channels,
            offset_groups);
    c.set_shape(0, y);
    y[1] = product(shape_of(conv.window.kernel)) * offset_groups;
    if (c.has_input(kMask)) unify(c.shape(kMask), y, "the mask's shape and the one that it needs");
    y[1] *= conv.window.spatial_rank();
    unify(c.shape(kOffset), y, "the offsets' shape and the one that they need");
  }

  // im2col of one image with the offsets and the mask applied, as [channels * taps, windows].
  std::vector<double> unfolded(const Eval& c, int64_t image) const {
    const Tensor x = narrow(c.input(kX), 0, image, 1);
    const Elements<double> pixels = x.as<double>();
    const Elements<double> offsets = narrow(c.input(kOffset), 0, image, 1).as<double>();
    const Elements<double> mask =
        (c.has_input(kMask) ? narrow(c.input(kMask), 0, image, 1) : Tensor()).as<double>();
    const WindowAxes axes = conv.window.over(x.shape());
    const Ints sizes = spatial_sizes(x.shape());
    const Ints outputs = sizes_of(axes, &WindowAxis::output);
    const int64_t rank = std::ssize(axes);
    const int64_t area = element_count(sizes);
    const int64_t taps = element_count(conv.window.kernel);
    const int64_t windows = element_count(outputs);
    const int64_t group_channels = x.dim(1) / offset_groups;

    std::vector<double> columns(affordable<double>(element_count(Ints{x.dim(1), taps, windows})));
    PointSampler sampler(Interpolation::kLinear, Padding::kZeros, false);
    std::vector<double> point(rank);
    Ints tap(rank);
    Ints window_index(rank);
    for (int64_t row = 0; row < offset_groups * taps; ++row) {
      const int64_t first = row / taps * group_channels;
      for (int64_t column = 0; column < windows; ++column) {
        for (int64_t axis = 0; axis < rank; ++axis) {
          point[axis] = axes[axis].source(window_index[axis], tap[axis]) +
                        offsets[(row * rank + axis) * windows + column];
        }
        sampler.move_to(point, sizes);
        spend_work(times(kWorkOfARead, sampler.tap_count(), group_channels + 1));
        const double scale = mask.empty() ? 1 : mask[row * windows + column];
        for (int64_t channel = first; channel < first + group_channels; ++channel) {
          columns[(channel * taps + row % taps) * windows + column] =
              scale * sampler.value_in(pixels.data() + channel * area);
        }
        next_index(window_index, outputs);
      }
      next_index(tap, conv.window.kernel);
    }
    return columns;
  }

  void eval(Eval& c) const {
    require_few_axes(conv.window.spatial_rank());
    const Ints shape = c.output_shape(0);
    std::vector<double> y(affordable<double>(element_count(shape)));
    if (y.empty()) return c.set(0, std::move(y));
    const Elements<double> weights = c.input(kWeights).as<double>();
    const int64_t windows = element_count(spatial_sizes(shape));
    const int64_t filters = shape[1] / conv.groups;
    const int64_t terms = std::ssize(weights) / shape[1];
    for (int64_t image = 0; image < shape[0]; ++image) {
      const std::vector<double> columns = unfolded(c, image);
      for (int64_t group = 0; group < conv.groups; ++group) {
        multiply_matrices(weights.data() + group * filters * terms, columns.data() + group * terms * windows,
                          &y[(image * shape[1] + group * filters) * windows], filters, terms, windows);
      }
    }
    if (c.has_input(kBias)) {
      const Elements<double> bias = c.input(kBias).as<double>();
      for (size_t position = 0; position < y.size(); ++position)
        y[position] += bias[position / windows % shape[1]];
    }
    c.set(0, std::move(y));
  }
};

constexpr Operator kDeformConvOperators[] = {
    define<DeformConv::read>("DeformConv", batch_first<0, 2, 4>, convolution_cost<1>),
};

}  // namespace

Operators deform_conv_operators() { return kDeformConvOperators; }

}  // namespace nnferry
