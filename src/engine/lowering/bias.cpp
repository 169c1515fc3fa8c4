#include "engine/lowering/bias.h"

namespace nnferry::engine {

bool append_bias(FilterAffine& affine, const Node& node, const Context& context, double factor) {
  if (!node.input(2)) return true;
  const Tensor* bias = context.find_floats(node.input(2));
  const auto placement = bias ? ChannelPlacement::of(*bias) : std::nullopt;
  if (!placement || !placement->fits(2, 1, std::ssize(affine.shift))) return false;
  std::vector<double> shift = bias->as<double>().copy();
  for (double& value : shift) value *= factor;
  return affine.append({.placement = *placement, .shift = std::move(shift)});
}

}  // namespace nnferry::engine
