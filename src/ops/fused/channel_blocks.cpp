// ONNX Runtime's operators on images whose channels are in blocks.
#include "ops/fused/channel_blocks.h"

#include <array>

#include "base/budget.h"
#include "ops/fused/channels_last.h"
#include "ops/fused/delegate.h"
#include "ops/image/resample.h"
#include "ops/traits/axes.h"
#include "ops/traits/cost.h"

namespace nnferry {
namespace {

constexpr Traits kBlockedOp = with_traits({.domain = kBlockedDomain}, batch_first<0>);

void require_whole_blocks(const Dim& channels) {
  if (channels.constant().value_or(0) % channels_per_block() == 0) return;
  unsupported(
      "{} channels do not fill this processor's blocks of {}, so ONNX Runtime optimized the model for "
      "another; "
      "save it again with the optimization level ORT_ENABLE_EXTENDED",
      channels.text(), channels_per_block());
}

Tensor into_blocks(const Tensor& x) {
  const int64_t block = channels_per_block();
  return transpose(x.reshaped({x.dim(0), x.dim(1) / block, block, x.dim(2), x.dim(3)}), {0, 1, 3, 4, 2})
      .reshaped(x.shape());
}

Tensor out_of_blocks(const Tensor& x) {
  const int64_t block = channels_per_block();
  return transpose(x.reshaped({x.dim(0), x.dim(1) / block, x.dim(2), x.dim(3), block}), {0, 1, 4, 2, 3})
      .reshaped(x.shape());
}

// Fills the last block with zeros.
struct ReorderInput {
  bool channels_last;

  static ReorderInput read(const Operands& op) { return {op.flag("channels_last")}; }

  void infer(Infer& c) const {
    Shape y = c.shape_or_unknown(0, 4);
    if (channels_last) y = to_channels_first(y);
    y[1] = ceil_div(y[1], channels_per_block()) * channels_per_block();
    c.set_shape(0, y);
  }

  void eval(Eval& c) const {
    const Tensor x = channels_last ? to_channels_first(c.input(0)) : c.input(0);
    Ints padding = c.output_shape(0);
    padding[1] -= x.dim(1);
    c.set(0, into_blocks(concatenate(std::array{x, Tensor::zeros(x.dtype(), padding)}, 1)));
  }
};

struct ReorderOutput {
  int64_t channels;
  bool channels_last;

  static ReorderOutput read(const Operands& op) { return {op.integer("channels"), op.flag("channels_last")}; }

  void infer(Infer& c) const {
    Shape y = c.shape_or_unknown(0, 4);
    require_whole_blocks(y[1]);
    require(channels > 0 && less(y[1], channels) != Truth::kYes, "'channels' is {}, but the input has {}",
            channels, y[1].text());
    y[1] = channels;
    c.set_shape(0, channels_last ? to_channels_last(y) : y);
  }

  void eval(Eval& c) const {
    const Tensor y = narrow(out_of_blocks(c.input(0)), 1, 0, channels);
    c.set(0, channels_last ? to_channels_last(y) : y);
  }
};

struct BlockedPool {
  Delegate standard;

  static BlockedPool read(const Operands& op) { return {{op, "", op.node().op_type}}; }

  void infer(Infer& c) const {
    require_whole_blocks(c.shape(0, 4)[1]);
    c.set_shape(0, standard.output_shape(c, {}));
  }

  void eval(Eval& c) const { c.set(0, into_blocks(standard.run(c, {{0, out_of_blocks(c.input(0))}}))); }
};

// FusedConv. The filters are in blocks, and so are their channels if they fill one. An input with fewer
// channels than that is a plain image, except that of a depthwise convolution.
struct BlockedConv {
  enum Input : size_t { kImage, kFilters, kBias, kAddend };

  Delegate fused;
  int64_t groups;

  static BlockedConv read(const Operands& op) {
    return {{op, "com.microsoft", "FusedConv"}, op.integer("group")};
  }

  void infer(Infer& c) const {
    const Shape& filters = c.shape(kFilters, 4);
    require_whole_blocks(filters[0]);
    if (filters[1].constant() >= channels_per_block()) require_whole_blocks(filters[1]);
    c.set_shape(0, fused.output_shape(c, {}));
  }

  static Tensor plain_filters(const Tensor& w) {
    const int64_t block = channels_per_block();
    const int64_t inner = w.dim(1) >= block ? block : 1;
    const Tensor split = w.reshaped({w.dim(0) / block, w.dim(1) / inner, w.dim(2), w.dim(3), inner, block});
    return transpose(split, {0, 5, 1, 4, 2, 3}).reshaped(w.shape());
  }

  void eval(Eval& c) const {
    const Tensor& w = c.input(kFilters);
    std::map<size_t, Tensor> plain = {{kFilters, plain_filters(w)}};
    const bool is_depthwise = w.dim(1) == 1 && w.dim(0) == groups;
    if (is_depthwise || w.dim(1) >= channels_per_block()) plain[kImage] = out_of_blocks(c.input(kImage));
    if (c.has_input(kAddend)) plain[kAddend] = out_of_blocks(c.input(kAddend));
    c.set(0, into_blocks(fused.run(c, plain)));
  }
};

struct BlockedUpsample {
  Ints factors;
  Sampling sampling;

  static BlockedUpsample read(const Operands& op) {
    using enum Sampling::Coordinates;
    constexpr Sampling::Coordinates kChoices[] = {kAsymmetric, kAlignCorners, kHalfPixel};
    const Ints factors = op.integers("scales");
    require(factors.size() == 4 && factors[0] == 1 && factors[1] == 1 && std::ranges::min(factors) > 0,
            "'scales' is {}; it must hold 1, 1 and two positive numbers", to_string(factors));
    const auto coordinates =
        op.choice<size_t>("coordinate_transformation_mode", {"asymmetric", "align_corners", "half_pixel"});
    return {factors,
            {op.choice<Sampling::Mode>("mode", {"nearest", "linear"}), kChoices[coordinates],
             Sampling::Rounding::kFloor}};
  }

  void infer(Infer& c) const {
    const Shape x = c.shape_or_unknown(0, 4);
    require_whole_blocks(x[1]);
    c.set_shape(0, {x[0], x[1], x[2] * factors[2], x[3] * factors[3]});
  }

  void eval(Eval& c) const {
    const Ints shape = c.output_shape(0);
    if (c.input(0).size() == 0) return c.set(0, Tensor::zeros(DType::kFloat, shape));
    affordable<double>(element_count(shape));
    Tensor y = out_of_blocks(c.input(0));
    for (const int64_t axis : {2, 3})
      y = resample(y, sampling, {axis, y.dim(axis), shape[axis], static_cast<float>(factors[axis])});
    c.set(0, into_blocks(y));
  }
};

constexpr Operator kChannelBlocksOperators[] = {
    define<BlockedPool::read>("AveragePool", kBlockedOp),
    define<BlockedConv::read>("Conv", kBlockedOp, batch_first<0, 3>, convolution_cost<1>),
    define<BlockedPool::read>("GlobalAveragePool", kBlockedOp),
    define<BlockedPool::read>("GlobalMaxPool", kBlockedOp),
    define<BlockedPool::read>("MaxPool", kBlockedOp),
    define<ReorderInput::read>("ReorderInput", kBlockedOp),
    define<ReorderOutput::read>("ReorderOutput", kBlockedOp),
    define<BlockedUpsample::read>("Upsample", kBlockedOp),
};

}  // namespace

int64_t channels_per_block() {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx512f")) return 8;
#endif
  return 16;
}

Operators channel_blocks_operators() { return kChannelBlocksOperators; }

}  // namespace nnferry
