// ONNX Runtime's GroupNorm and SkipGroupNorm.
#include <algorithm>

#include "ops/core/contrib_ops.h"
#include "ops/core/unidirectional_broadcast.h"
#include "ops/fused/channels_last.h"
#include "ops/fused/gate_functions.h"
#include "ops/nn/bias.h"
#include "ops/nn/row_normalization.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

// activation(norm(X + skip + bias) * gamma + beta), and the sum.
struct GroupNorm {
  enum Input : size_t { kImage, kGamma, kBeta, kSkip, kBias };

  int64_t groups;
  double epsilon;
  bool channels_last;
  bool applies_silu;

  static GroupNorm read(const Operands& op) {
    const int64_t groups = op.integer("groups");
    require(groups > 0, "'groups' is {}; it must be positive", groups);
    const int64_t activation = op.integer("activation");
    require(activation == 0 || activation == 1, "'activation' is {}; it must be 0 or 1", activation);
    return {groups, op.real("epsilon"), op.flag("channels_last"), activation == 1};
  }

  void infer(Infer& c) const {
    const Shape x = c.shape_or_unknown(kImage, 4);
    for (const size_t output : {0, 1}) c.set_shape(output, x);
    const Dim& channels = x[channels_last ? 3 : 1];
    require(channels.constant().value_or(0) % groups == 0, "{} channels do not divide into {} groups",
            channels.text(), groups);
    for (const size_t input : {kGamma, kBeta, kBias}) {
      if (c.has_input(input)) unify(c.shape(input, 1)[0], channels, "the numbers of channels");
    }
    if (c.has_input(kSkip))
      require_broadcasts_to(c.shape(kSkip), c.rank(kSkip) == 2 ? Shape{x[0], channels} : x, "skip");
  }

  // With the channels first.
  Tensor sum(const Eval& c) const {
    const auto image = [&](const Tensor& x) { return channels_last ? to_channels_first(x) : x; };
    const auto per_channel = [](const Tensor& x) {
      Ints shape = x.shape();
      shape.insert(shape.end(), {1, 1});
      return x.reshaped(shape);
    };
    Tensor x = image(c.input(kImage));
    if (c.has_input(kSkip)) {
      const Tensor& skip = c.input(kSkip);
      x = with_bias(x, skip.rank() == 2 ? per_channel(skip) : image(broadcast_to(skip, c.output_shape(0))));
    }
    return c.has_input(kBias) ? with_bias(x, per_channel(c.input(kBias))) : x;
  }

  void eval(Eval& c) const {
    const auto in_own_layout = [&](const Tensor& x) { return channels_last ? to_channels_last(x) : x; };
    const Tensor x = sum(c);
    const int64_t each = x.dim(1) / groups;
    const auto by_group = [&](size_t input) { return c.input(input).reshaped({groups, each, 1}); };
    const Tensor split = x.reshaped({x.dim(0), groups, each, checked_multiply(x.dim(2), x.dim(3))});
    std::vector<double> y =
        LayerNorm{2, epsilon, true}.apply(split, by_group(kGamma), by_group(kBeta)).values;
    if (applies_silu) std::ranges::transform(y, y.begin(), gate::silu);
    c.set(0, in_own_layout(Tensor::of(x.shape(), std::move(y))));
    if (c.output_count() > 1) c.set(1, in_own_layout(x));
  }
};

constexpr Operator kGroupNormOperators[] = {
    define<GroupNorm::read>("GroupNorm", kMicrosoft, OpClass::kNormalization, batch_first<0>),
    define<GroupNorm::read>("SkipGroupNorm", kMicrosoft, OpClass::kNormalization, batch_first<0, 3>),
};

}  // namespace

Operators group_norm_operators() { return kGroupNormOperators; }

}  // namespace nnferry
