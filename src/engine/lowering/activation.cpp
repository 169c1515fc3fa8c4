#include "engine/lowering/activation.h"

#include <cmath>
#include <limits>

namespace nnferry::engine {

OrDecline<kernels::Activation> activation_of(const Operands& op) {
  using kernels::Activation;
  using enum Activation::Kind;
  const Node& node = op.node();
  const auto real = [&](std::string_view name, std::optional<double> fallback = {}) {
    return static_cast<float>(op.real(name, fallback));
  };
  if (node.is("Relu")) return Activation::relu();
  if (node.is("Sigmoid")) return Activation{kSigmoid};
  if (node.is("Tanh")) return Activation{kTanh};
  if (node.is("HardSwish")) return Activation{kHardSwish};
  if (node.is("HardSigmoid"))
    return Activation{.kind = kHardSigmoid, .alpha = real("alpha"), .beta = real("beta")};
  if (node.is("Gelu")) return Activation{op.text("approximate") == "tanh" ? kGeluTanh : kGelu};
  if (node.is("Swish")) {
    if (real("alpha") != 1) return decline("'alpha' is not 1");
    return Activation{kSilu};
  }
  if (node.is("Clip")) {
    constexpr double kLargest = std::numeric_limits<float>::max();
    const Activation clip = {kClip, real("min", -kLargest), real("max", kLargest)};
    if (std::isnan(clip.low) || std::isnan(clip.high)) return decline("a bound is NaN");
    return clip;
  }
  return not_applicable();
}

}  // namespace nnferry::engine
