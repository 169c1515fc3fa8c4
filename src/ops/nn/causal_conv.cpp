#include <array>
#include <cmath>
#include <vector>

#include "base/budget.h"
#include "ops/core/contrib_ops.h"
#include "ops/fused/channels_last.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"
#include "ops/traits/cost.h"

namespace nnferry {
namespace {

// A causal depthwise convolution over [batch, channels, length]. The past state supplies the samples before
// the start.
struct CausalConvWithState {
  enum Input : size_t { kInput, kWeight, kBias, kPastState };
  enum class Activation { kNone, kSilu, kSwish };

  int64_t dilation;
  bool applies_silu;
  bool channels_last;  // in com.microsoft: the input and the state are [batch, length, channels]

  static CausalConvWithState read(const Operands& op) {
    refuse_flags(op, {"input_channel_offset", "input_channels", "state_length", "state_update_capacity",
                      "state_window"});
    if (op.integer("ndim", 1) != 1) refuse_operands(op, {"ndim"});
    if (op.integer("state_channels_last", -1) != -1) refuse_operands(op, {"state_channels_last"});
    return {op.integer("dilation", 1),
            op.choice<Activation>("activation", {"none", "silu", "swish"}) != Activation::kNone,
            op.flag("channels_last")};
  }

  // Between the node's layout and that with the channels first, either way.
  template <class Image>
  Image switched(const Image& image) const {
    return channels_last ? to_channels_first(image) : image;
  }

  void infer(Infer& c) const {
    require(dilation > 0, "'dilation' is {}; it must be positive", dilation);
    const Shape x = switched(c.shape(kInput, 3));
    c.set_shape(0, c.shape(kInput));
    const Dim taps = c.shape(kWeight, 3)[2];
    unify(c.shape(kWeight), {x[1], 1, taps}, "the shape of 'weight' and [channels,1,taps]");
    require(taps != 0, "'weight' has no taps");
    const Shape state = switched(Shape{x[0], x[1], (taps - 1) * dilation});
    c.set_shape(1, state);
    if (c.has_input(kBias))
      unify(c.shape(kBias, 1)[0], x[1], "the length of 'bias' and the number of channels");
    if (c.has_input(kPastState))
      unify(c.shape(kPastState), state, "the shapes of the new and the past state");
  }

  void eval(Eval& c) const {
    const Tensor x = switched(c.input(kInput));
    const Tensor past =
        switched(c.has_input(kPastState) ? c.input(kPastState) : Tensor::zeros(x.dtype(), c.output_shape(1)));
    const Tensor history = concatenate(std::array{past, x}, 2);
    const Elements<double> samples = history.as<double>();
    const Elements<double> weights = c.input(kWeight).as<double>();
    const Elements<double> biases = (c.has_input(kBias) ? c.input(kBias) : Tensor()).as<double>();
    const int64_t length = x.dim(2);
    const int64_t taps = c.input(kWeight).dim(2);

    spend_work(times(kWorkOfAProduct, x.size(), taps));
    std::vector<double> y(x.size());
    for (int64_t i = 0; i < x.size(); ++i) {
      const int64_t channel = i / length % x.dim(1);
      const int64_t first = i / length * history.dim(2) + i % length;
      double sum = biases.empty() ? 0 : biases[channel];
      for (int64_t tap = 0; tap < taps; ++tap)
        sum += weights[channel * taps + tap] * samples[first + tap * dilation];
      y[i] = applies_silu ? sum / (1 + std::exp(-sum)) : sum;
    }
    c.set(0, switched(Tensor::of(x.shape(), std::move(y))));
    c.set(1, switched(narrow(history, 2, length, past.dim(2))));
  }
};

constexpr Operator kCausalConvOperators[] = {
    define<CausalConvWithState::read>("CausalConvWithState", batch_first<0, 3>, convolution_cost<1>),
    define<CausalConvWithState::read>("CausalConvWithState", kMicrosoft, batch_first<0, 3>,
                                      convolution_cost<1>),
};

}  // namespace

Operators causal_conv_operators() { return kCausalConvOperators; }

}  // namespace nnferry
