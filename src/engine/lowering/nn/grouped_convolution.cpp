// Conv with constant weights that is depthwise or has small groups. Any other Conv is left to
// convolution.cpp.

#include <algorithm>

#include "engine/bind/stage_builder.h"
#include "engine/lowering/bias.h"
#include "engine/lowering/image_window.h"
#include "kernels/conv/few_filters.h"
#include "ops/nn/conv.h"
#include "runtime/steps/conv/convolution.h"

namespace nnferry::engine {
namespace {

// Whether several groups fit into one vector.
bool are_small(int64_t groups, const Tensor& weights) {
  const int64_t filters = weights.dim(0) / groups;
  const int64_t depth = weights.size() / weights.dim(0);
  return groups > 1 && 2 * std::max(filters, weights.dim(1)) <= kernels::tile_shape().lanes &&
         depth <= kernels::kBlockDepth;
}

Bind bind_channelwise(const Value* x, const Conv& conv, const Tensor& tensor, const FilterAffine& affine) {
  const int64_t filters = tensor.dim(0);
  const int64_t channels = tensor.dim(1);
  const int64_t taps = tensor.size() / filters / channels;
  const Elements<double> by_filter = tensor.as<double>();
  std::vector<double> by_tap(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const int64_t filter = i / taps / channels;
    by_tap[(i % taps * channels + i / taps % channels) * filters + filter] =
        by_filter[i] * affine.scale[filter];
  }
  const Weights weights = weights_of(by_tap, tensor.size());
  const Weights shift = weights_of(affine.shift, filters);
  return [=](StageBuilder& stage) -> BindResult {
    OrDecline<kernels::Window> image = image_window(conv.window, stage.shape(x));
    if (!image) return image.why();
    // The kernels slide along lines, and a single column lies in memory as a line does.
    if (image->x.input == 1 && image->x.output == 1 && image->x.taps == 1) std::swap(image->x, image->y);
    const runtime::Kernel kernel = conv.groups == filters && channels == 1
                                       ? runtime::Kernel(runtime::ConvolveDepthwise{*image, filters})
                                       : runtime::Kernel(runtime::ConvolveSmallGroups{
                                             {*image, conv.groups, channels, filters / conv.groups}});
    stage.add({.kernel = kernel,
               .reads = {stage.read(x, Layout::kChannelsLast), stage.constant(weights)},
               .writes = {stage.new_result(Layout::kChannelsLast)},
               .epilogue = {.shift = stage.constant(shift)}});
    return kBound;
  };
}

OrDecline<Lowering> lower_grouped_conv(const Operands& op, const Context& context) {
  const Node& node = op.node();
  const Tensor* weights = context.find_floats(node.input(1));
  if (!weights) return not_applicable();
  const Conv conv = Conv::read(op);
  const int64_t filters = weights->dim(0);
  if (conv.window.spatial_rank() > 2 || filters % conv.groups != 0) return not_applicable();
  const bool is_depthwise = conv.groups == filters && weights->dim(1) == 1;
  if (!is_depthwise && !are_small(conv.groups, *weights)) return not_applicable();
  // With a single channel, vectorizing along the taps is faster (few_filters.h).
  const int64_t line_taps = conv.window.kernel.back();
  const bool adjacent = conv.window.dilations.back() == 1;
  if (filters == 1 &&
      kernels::cheapest_layout(1, 1, weights->size() / line_taps, line_taps, adjacent).by_filter) {
    return not_applicable();
  }
  // These kernels skip the padding, which equals multiplying by zero only for finite weights.
  if (!all_finite(weights->as<double>())) return not_applicable();
  FilterAffine affine(filters);
  if (const auto why = append_bias(affine, node, context, 1)) return *why;

  const Value* x = node.input(0);
  Lowering lowering{.operands = {x},
                    .folded = affine.absorb_users(node.output(), weights->rank(), 1, context)};
  lowering.bind = bind_channelwise(x, conv, *weights, affine);
  return lowering;
}

constexpr Rule kGroupedConvolutionRules[] = {{"Conv", lower_grouped_conv}};

}  // namespace

Family grouped_convolution_family() { return {kGroupedConvolutionRules}; }

}  // namespace nnferry::engine
