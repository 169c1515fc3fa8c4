// ONNX Runtime's convolutions and pooling of images whose channels come last.
#include "ops/fused/channels_last.h"

#include "ops/core/contrib_ops.h"
#include "ops/fused/delegate.h"
#include "ops/traits/axes.h"
#include "ops/traits/cost.h"

namespace nnferry {
namespace {

struct ChannelsLast {
  Delegate standard;
  std::vector<size_t> moved;  // the inputs whose channels come last; the output is laid out as the first

  static ChannelsLast read_conv(const Operands& op) { return {{op, "", "Conv"}, {0, 1}}; }
  static ChannelsLast read_max_pool(const Operands& op) { return {{op, "", "MaxPool"}, {0}}; }
  static ChannelsLast read_quantized_conv(const Operands& op) {
    return {{op, "", "QLinearConv"},
            op.flag("channels_last") ? std::vector<size_t>{0} : std::vector<size_t>{}};
  }

  void infer(Infer& c) const {
    std::map<size_t, Shape> shapes;
    for (const size_t position : moved) shapes[position] = to_channels_first(c.shape(position));
    const Shape y = standard.output_shape(c, shapes);
    c.set_shape(0, moved.empty() ? y : to_channels_last(y));
  }

  void eval(Eval& c) const {
    std::map<size_t, Tensor> inputs;
    for (const size_t position : moved) inputs[position] = to_channels_first(c.input(position));
    const Tensor y = standard.run(c, inputs);
    c.set(0, moved.empty() ? y : to_channels_last(y));
  }
};

constexpr Operator kChannelsLastOperators[] = {
    define<ChannelsLast::read_conv>("NhwcConv", kMicrosoft, batch_first<0>, convolution_cost<1>),
    define<ChannelsLast::read_max_pool>("NhwcMaxPool", kMicrosoft, batch_first<0>),
    define<ChannelsLast::read_quantized_conv>("QLinearConv", kMicrosoft, OpClass::kQuantized,
                                              OpClass::kRequantizes, batch_first<0>, convolution_cost<3>),
};

}  // namespace

Operators channels_last_operators() { return kChannelsLastOperators; }

}  // namespace nnferry
