// Conv and ConvTranspose on the kernels for dense filters.

#include <algorithm>
#include <map>
#include <mutex>

#include "base/files/mapped_file.h"
#include "engine/bind/stage_builder.h"
#include "engine/lowering/channel_affine.h"
#include "engine/lowering/image_window.h"
#include "engine/lowering/nn/convolution_passes.h"
#include "engine/lowering/weights/packed_matrix.h"
#include "kernels/conv/bfloat16.h"
#include "kernels/conv/winograd.h"
#include "kernels/paired/paired_product.h"
#include "ops/nn/conv.h"
#include "runtime/steps/conv/plane_upsampling.h"
#include "runtime/steps/gemm/paired.h"

namespace nnferry::engine {
namespace {

using runtime::ConvolveImage;
using runtime::Slot;

constexpr int64_t kMaxPhases = 4096;
// With fewer, transforming the weights in every run costs more than it saves.
constexpr int64_t kLeastPixelsToTransformWeights = 1024;

// The slots that hold a node's weights and bias.
struct FilterSlots {
  Slot weights;
  Slot scale;
  Slot packed;
  Slot shift;
};

ConvolveImage kernel_of(const FilterSizes& sizes, Passes passes, bool transposed) {
  const int64_t group = sizes.filters * sizes.channels * sizes.taps;
  const runtime::FilterStrides forward{group, sizes.channels * sizes.taps, sizes.taps};
  const runtime::FilterStrides backward{group, sizes.taps, sizes.filters * sizes.taps};
  return {std::move(passes), sizes.groups, transposed ? backward : forward};
}

FilterSizes forward_sizes(const Ints& weights, int64_t groups) {
  return FilterSizes{groups, weights[0] / groups, weights[1], element_count(weights, 2, std::ssize(weights))}
      .joined();
}

OrDecline<ConvolveImage> forward_kernel(const FilterSizes& sizes, const Window& window, const Ints& input,
                                        EnginePrecision precision) {
  const WindowAxes axes = window.over(input);
  if (const auto why = check_window(axes, kMaxSpatialAxes)) return *why;
  ConvolveImage kernel = kernel_of(sizes, forward_passes(sizes, input[0], axes), false);
  kernels::Convolution& group = kernel.passes.front().group;
  group.in_bfloat16 = precision == EnginePrecision::kBfloat16 && kernels::gains_from_bfloat16(group);
  kernel.winograd_side = kernels::Winograd::best_side(group);
  if (kernel.winograd_side != 0) group.in_bfloat16 = false;
  return kernel;
}

void add_step(StageBuilder& stage, const ConvolveImage& kernel, const Value* x, const FilterSlots& slots) {
  std::vector<Slot> reads = {stage.read(x, Layout::kChannelsLast), slots.weights, slots.scale, slots.packed};
  reads.resize(ConvolveImage::kReads);
  stage.add({kernel,
             reads,
             {stage.new_result(Layout::kChannelsLast)},
             {.shift = slots.shift},
             kernel.task_scratch()});
}

// Constant weights, and each packed form of them that a plan has asked for.
class Filters {
 public:
  Filters(const Value* source, const FilterAffine& affine, const Constants& constants)
      : store_(constants.weights()),
        key_{.sources = {source}, .format = "filters", .factors = affine.scale},
        bytes_(stored_bytes_of(*constants.find_floats(source))),
        scale_(weights_of(affine.scale, std::ssize(affine.scale))),
        shift_(weights_of(affine.shift, std::ssize(affine.shift))) {}

  void add_plain_step(StageBuilder& stage, const ConvolveImage& kernel, const Value* x) {
    const LazyWeights packed =
        share(kernel.packing(), [kernel, bytes = bytes_, scale = scale_](WeightPool& pool) {
          auto floats = pool.allocate(kernel.packed_size());
          kernel.pack(bytes.raw().data(), scale->data(), floats->data());
          return floats;
        });
    add_step(
        stage, kernel, x,
        {stage.constant(bytes_), stage.constant(scale_), stage.constant(packed), stage.constant(shift_)});
  }

  void add_paired_step(StageBuilder& stage, const ConvolveImage& plain, const Value* x) {
    const runtime::MultiplyPaired kernel{plain.passes.front().group};
    const kernels::WeightSource source = plain.strides.source(bytes_.raw().data(), scale_->data(), 0, 0, {});
    // No other form has an empty list of sizes.
    const LazyWeights packed =
        share({}, [layout = kernel.product.layout, source, scale = scale_](WeightPool& pool) {
          return pack_in_pairs(layout, source, pool);
        });
    stage.add({kernel,
               {stage.read(x, Layout::kChannelsLast), stage.constant(packed)},
               {stage.new_result(Layout::kChannelsLast)},
               {.shift = stage.constant(shift_)},
               kernel.task_scratch()});
  }

 private:
  template <class Pack>
  LazyWeights share(const Ints& form, const Pack& pack) {
    const std::lock_guard lock(mutex_);
    key_.layout = form;
    LazyWeights& packed = packed_[form];
    if (!packed) {
      packed = store_->share(key_, [pack, bytes = bytes_](WeightPool& pool) {
        Weights floats = pack(pool);
        release_pages(bytes.raw());
        return floats;
      });
    }
    return packed;
  }

  const std::shared_ptr<WeightStore> store_;
  WeightStore::Key key_;
  const Tensor bytes_;
  const Weights scale_;
  const Weights shift_;
  std::mutex mutex_;
  std::map<Ints, LazyWeights> packed_;  // they outlive the plans that asked for them
};

bool gains_from_pairs(const ConvolveImage& kernel) {
  const kernels::Convolution& group = kernel.passes.front().group;
  return kernel.groups == 1 && kernel.passes.size() == 1 && kernel.winograd_side == 0 &&
         kernels::gains_from_pairs(group) &&
         group.window.output_pixels() >= kernels::least_paired_rows(group.layout);
}

// `choose` gives the kernel for the current shapes, or declines.
template <class Choose>
OrDecline<Lowering> with_constant_filters(const Node& node, const Context& context, const Value* x,
                                          const FilterSizes& sizes, const Choose& choose) {
  const Tensor& weights = *context.find_floats(node.input(1));
  FilterAffine affine(sizes.groups * sizes.filters);
  if (node.input(2)) {
    if (const auto why = check_constant_floats(node.input(2), context)) return *why;
    const Tensor* bias = context.find_floats(node.input(2));
    if (bias->size() != std::ssize(affine.shift))
      return decline("the bias has {} values for {} filters", bias->size(), std::ssize(affine.shift));
    if (!affine.append({.placement = {bias->size()}, .shift = bias->as<double>().copy()}))
      return decline("the bias is not finite");
  }
  Lowering lowering{.operands = {x},
                    .folded = affine.absorb_users(node.output(), weights.rank(), 1, context)};
  lowering.bind = [=, &node, filters = std::make_shared<Filters>(node.input(1), affine, context)](
                      StageBuilder& stage) -> BindResult {
    const OrDecline<ConvolveImage> kernel = choose(stage);
    if (!kernel) return kernel.why();
    if (!is_dequantized(*node.input(1)) && gains_from_pairs(*kernel)) {
      filters->add_paired_step(stage, *kernel, x);
    } else {
      filters->add_plain_step(stage, *kernel, x);
    }
    return kBound;
  };
  return lowering;
}

OrDecline<Lowering> lower_conv_of(const Node& node, const Context& context, const Value* x,
                                  const Conv& conv) {
  if (const auto why = check_constant_floats(node.input(1), context)) return *why;
  const Tensor* weights = context.find_floats(node.input(1));
  if (const auto why = check_groups(*weights, conv.groups)) return *why;
  const FilterSizes sizes = forward_sizes(weights->shape(), conv.groups);
  // Only a dilated window lies in the padding often enough to pay for a look at all weights.
  const bool is_dilated = std::ranges::any_of(conv.window.dilations, [](int64_t step) { return step > 1; });
  const bool skips_padding = is_dilated && all_finite(weights->as<double>());
  return with_constant_filters(
      node, context, x, sizes,
      [=, &node, precision = context.weights()->precision()](const StageBuilder& stage) {
        OrDecline<ConvolveImage> kernel = forward_kernel(sizes, conv.window, stage.shape(x), precision);
        if (kernel) kernel->passes.front().group.skips_padding = skips_padding;
        // Winograd's F(4x4) divides by three.
        if (kernel && is_dequantized(*node.input(1)) && kernel->winograd_side == 4) kernel->winograd_side = 2;
        return kernel;
      });
}

OrDecline<Lowering> lower_conv(const Operands& op, const Context& context) {
  return lower_conv_of(op.node(), context, op.node().input(0), Conv::read(op));
}

// Zeros that a Pad adds around the image become the padding of the Conv after it.
OrDecline<Lowering> lower_padded_conv(const Operands& op, const Context& context) {
  const Node* user = context.unclaimed_user(op.node().output());
  if (!user || !user->is("Conv") || !user->schema || op.version() < 2) return not_applicable();
  if (op.text("mode") != "constant" || op.has("axes")) return not_applicable();
  const std::optional<Tensor> value = op.tensor(op.version() < 11 ? "value" : "constant_value");
  if (value && value->item<double>() != 0) return not_applicable();

  Conv conv = Conv::read(context.operands_of(*user));
  const int64_t spatial = conv.window.spatial_rank();
  const Ints pads = op.integers("pads");
  // Small groups have kernels of their own.
  if (conv.groups != 1 || conv.window.auto_pad != AutoPad::kNotSet || std::ssize(pads) != 2 * (spatial + 2)) {
    return not_applicable();
  }
  for (int64_t position = 0; position < std::ssize(pads); ++position) {
    const int64_t axis = position % (spatial + 2) - 2;
    if (pads[position] == 0) continue;
    if (axis < 0 || pads[position] < 0) return not_applicable();
    int64_t& pad = conv.window.pads[position / (spatial + 2) * spatial + axis];
    if (__builtin_add_overflow(pad, pads[position], &pad)) return not_applicable();
  }
  OrDecline<Lowering> lowering = lower_conv_of(*user, context, op.node().input(0), conv);
  if (lowering) lowering->folded.push_back(user);
  return lowering;
}

OrDecline<Lowering> lower_conv_with_run_time_filters(const Operands& op, const Context& context) {
  const Node* node = &op.node();
  const auto is_constant = [&](const Value* input) { return !input || context.contains(input); };
  if (is_constant(node->input(1)) && is_constant(node->input(2))) return not_applicable();
  Lowering lowering{.operands = {node->input(0), node->input(1)}};
  if (node->input(2)) lowering.operands.push_back(node->input(2));
  lowering.bind = [node](StageBuilder& stage) -> BindResult {
    const Conv conv = stage.parameters(*node, Conv::read);
    const FilterSizes sizes = forward_sizes(stage.shape(node->input(1)), conv.groups);
    OrDecline<ConvolveImage> kernel =
        forward_kernel(sizes, conv.window, stage.shape(node->input(0)), EnginePrecision::kFloat32);
    if (!kernel) return kernel.why();
    if (kernel->passes.front().group.window.output_pixels() < kLeastPixelsToTransformWeights)
      kernel->winograd_side = 0;
    add_step(stage, *kernel, node->input(0),
             {.weights = stage.read(node->input(1)), .shift = stage.read_if_given(node->input(2))});
    return kBound;
  };
  return lowering;
}

OrDecline<Lowering> lower_conv_transpose(const Operands& op, const Context& context) {
  if (const auto why = check_constant_floats(op.node().input(1), context)) return *why;
  const Tensor* weights = context.find_floats(op.node().input(1));
  const ConvTranspose conv = ConvTranspose::read(op);
  const int64_t groups = conv.forward.groups;
  if (const auto why = check_groups(*weights, groups)) return *why;
  if (element_count(conv.forward.window.strides) > kMaxPhases)
    return decline("the strides {} are too large", conv.forward.window.strides);
  // The passes multiply zeros beyond the input's edge, which only finite weights leave as zeros.
  if (!all_finite(weights->as<double>())) return decline("the weights are not finite");
  const FilterSizes sizes = FilterSizes{groups, weights->dim(1), weights->dim(0) / groups,
                                        element_count(conv.forward.window.kernel)}
                                .joined();
  const Value* x = op.node().input(0);
  return with_constant_filters(
      op.node(), context, x, sizes, [=](const StageBuilder& stage) -> OrDecline<ConvolveImage> {
        const Ints& input = stage.shape(x);
        WindowAxes axes;
        for (int64_t axis = 2; axis < std::ssize(input); ++axis) {
          axes.push_back(conv.forward_axis(axis - 2, input[axis], stage.result_shape()[axis]));
        }
        if (const auto why = check_window(axes, kMaxSpatialAxes)) return *why;
        return kernel_of(sizes, transposed_passes(sizes, input[0], axes), true);
      });
}

// With one channel and one filter, only the pixels of a row can fill a vector.
OrDecline<Lowering> lower_plane_upsampling(const Operands& op, const Context& context) {
  const ConvTranspose conv = ConvTranspose::read(op);
  const Value* x = op.node().input(0);
  const Value* weights = op.node().input(1);
  const Value* bias = op.node().input(2);
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    const Ints input = stage.shape(x);
    const Ints output = stage.result_shape();
    if (input.size() != 4 || input[1] != 1 || output[1] != 1) return not_applicable();
    const WindowAxes axes = {conv.forward_axis(0, input[2], output[2]),
                             conv.forward_axis(1, input[3], output[3])};
    if (const auto why = check_window(axes, kMaxSpatialAxes)) return *why;
    if (axes[1].stride > kMaxPhases)
      return decline("the strides {} are too large", conv.forward.window.strides);
    const kernels::PlaneUpsampling sizes{input[0], for_kernels(axes[0]), for_kernels(axes[1])};
    stage.add({.kernel = runtime::UpsamplePlanes{sizes, bias != nullptr},
               .reads = {stage.read(x), stage.read(weights), stage.read_if_given(bias)},
               .writes = {stage.new_result()},
               .task_scratch = sizes.scratch_floats() * int64_t{sizeof(float)}});
    return kBound;
  };
  const Tensor* constant = context.find_floats(weights);
  if (constant && constant->size() != element_count(conv.forward.window.kernel)) return not_applicable();
  return bias ? Lowering{{x, weights, bias}, bind} : Lowering{{x, weights}, bind};
}

constexpr Rule kConvolutionRules[] = {
    {"Conv", lower_conv},
    {"Conv", lower_conv_with_run_time_filters},
    {"ConvTranspose", lower_plane_upsampling},
    {"ConvTranspose", lower_conv_transpose},
};
constexpr Rule kConvolutionPatterns[] = {{"Pad", lower_padded_conv}};

}  // namespace

Family convolution_family() { return {kConvolutionRules, kConvolutionPatterns}; }

}  // namespace nnferry::engine
