#include "engine/lowering/bias.h"

namespace nnferry::engine {

std::optional<Decline> append_bias(FilterAffine& affine, const Node& node, const Context& context,
                                   double factor) {
  if (!node.input(2)) return std::nullopt;
  if (const auto why = check_constant_floats(node.input(2), context)) return *why;
  const Tensor* bias = context.find_floats(node.input(2));
  const auto placement = ChannelPlacement::of(*bias);
  if (!placement || !placement->fits(2, 1, std::ssize(affine.shift)))
    return decline("the bias has shape {}, which is not one value for each filter", bias->shape());
  std::vector<double> shift = bias->as<double>().copy();
  for (double& value : shift) value *= factor;
  if (!affine.append({.placement = *placement, .shift = std::move(shift)}))
    return decline("the bias is not finite");
  return std::nullopt;
}

}  // namespace nnferry::engine
