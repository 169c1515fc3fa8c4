// Gemm, MatMul, and Conv in depthwise or small groups, all with constant weights.

#include <algorithm>

#include "base/files/mapped_file.h"
#include "engine/bind/stage_builder.h"
#include "engine/lowering/channel_affine.h"
#include "engine/lowering/image_window.h"
#include "engine/lowering/tuning.h"
#include "kernels/conv/few_filters.h"
#include "ops/math/matrix.h"
#include "ops/nn/conv.h"
#include "runtime/steps/convolution.h"

namespace nnferry::engine {
namespace {

// Adds `factor` times the node's third input, if it has one. False unless that is a constant for each filter.
bool append_bias(FilterAffine& affine, const Node& node, const Context& context, double factor) {
  if (!node.input(2)) return true;
  const Tensor* bias = context.find_floats(node.input(2));
  const auto placement = bias ? ChannelPlacement::of(*bias) : std::nullopt;
  if (!placement || !placement->fits(2, 1, std::ssize(affine.shift))) return false;
  std::vector<double> shift = bias->as<double>().copy();
  for (double& value : shift) value *= factor;
  return affine.append({.placement = *placement, .shift = std::move(shift)});
}

using Bind = std::function<bool(StageBuilder&)>;

// Several of them fit a vector.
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
  return [=](StageBuilder& stage) {
    std::optional<kernels::Window> image = image_window(conv.window, stage.shape(x));
    if (!image) return false;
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
    return true;
  };
}

// Packs the weights from where they lie in the file, which saves an aligned copy, and multiplies the scale
// in.
Bind bind_matrix(const Value* x, const Tensor& tensor, bool filters_first, const FilterAffine& affine) {
  const int64_t filters = std::ssize(affine.scale);
  const int64_t channels = tensor.size() / filters;
  const auto layout = kernels::PackedLayout::choose(filters, channels, 1);
  const Weights scale = weights_of(affine.scale, filters);
  const Weights shift = weights_of(affine.shift, filters);
  const auto packed = runtime::new_weights(layout.size());
  const kernels::WeightSource source{.data = tensor.raw().data(),
                                     .filter_stride = filters_first ? channels : 1,
                                     .channel_stride = filters_first ? 1 : filters,
                                     .scale = scale->data()};
  kernels::pack_weights(layout, source, packed->data());
  release_pages(tensor.raw());
  return [=](StageBuilder& stage) {
    stage.add({.kernel = runtime::MultiplyPacked{element_count(stage.shape(x)) / channels, layout},
               .reads = {stage.read(x), stage.constant(packed)},
               .writes = {stage.new_result()},
               .epilogue = {.shift = stage.constant(shift)}});
    return true;
  };
}

std::optional<Tuning> tune_conv(const Operands& op, const Context& context) {
  const Node& node = op.node();
  const Tensor* weights = context.find_floats(node.input(1));
  if (!weights) return std::nullopt;
  const Conv conv = Conv::read(op);
  const int64_t filters = weights->dim(0);
  if (conv.window.spatial_rank() > 2 || filters % conv.groups != 0) return std::nullopt;
  const bool is_depthwise = conv.groups == filters && weights->dim(1) == 1;
  if (!is_depthwise && !are_small(conv.groups, *weights)) return std::nullopt;
  // A single channel fills the vectors better with its taps.
  const int64_t line_taps = conv.window.kernel.back();
  const bool adjacent = conv.window.dilations.back() == 1;
  if (filters == 1 &&
      kernels::cheapest_layout(1, 1, weights->size() / line_taps, line_taps, adjacent).by_filter) {
    return std::nullopt;
  }
  // These kernels skip the padding, which equals multiplying by zero only for finite weights.
  if (!all_finite(weights->as<double>())) return std::nullopt;
  FilterAffine affine(filters);
  if (!append_bias(affine, node, context, 1)) return std::nullopt;

  const Value* x = node.input(0);
  Tuning tuning{.operands = {x}, .folded = affine.absorb_users(node.output(), weights->rank(), 1, context)};
  tuning.bind = bind_channelwise(x, conv, *weights, affine);
  return tuning;
}

std::optional<Tuning> tune_gemm(const Operands& op, const Context& context) {
  const Node& node = op.node();
  const Gemm gemm = Gemm::read(op);
  const Tensor* weights = context.find_floats(node.input(1));
  if (!weights || weights->rank() != 2 || gemm.transpose_a) return std::nullopt;
  FilterAffine affine(weights->dim(gemm.transpose_b ? 0 : 1));
  if (!affine.append({.scale = {gemm.alpha}}) || !append_bias(affine, node, context, gemm.beta)) {
    return std::nullopt;
  }
  const Value* x = node.input(0);
  const int64_t known_rank = gemm.any_rank_a ? 1 : 2;
  Tuning tuning{.operands = {x},
                .folded = affine.absorb_users(node.output(), known_rank, known_rank - 1, context)};
  tuning.bind = bind_matrix(x, *weights, gemm.transpose_b, affine);
  return tuning;
}

std::optional<Tuning> tune_matmul(const Operands& op, const Context& context) {
  const Node& node = op.node();
  const Tensor* weights = context.find_floats(node.input(1));
  if (!weights || weights->rank() != 2) return std::nullopt;
  FilterAffine affine(weights->dim(1));
  const Value* x = node.input(0);
  // What fits a vector fits the last axis of a result of any rank.
  Tuning tuning{.operands = {x}, .folded = affine.absorb_users(node.output(), 1, 0, context)};
  tuning.bind = bind_matrix(x, *weights, false, affine);
  return tuning;
}

constexpr TunerEntry kTuners[] = {
    {"Conv", tune_conv},
    {"Gemm", tune_gemm},
    {"MatMul", tune_matmul},
};

}  // namespace

Family products_family() { return {kTuners}; }

}  // namespace nnferry::engine
