#include "engine/lowering/channel_affine.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace nnferry::engine {
namespace {

// The weights are not read here, so an extreme factor is assumed to push them out of range. The dead channels
// of a BatchNormalization are exempt: their factor is tiny, and their result is just their shift.
bool can_absorb(const FilterAffine& layer, const ChannelAffine& next, const Value* result) {
  for (size_t filter = 0; !next.scale.empty() && filter < layer.scale.size(); ++filter) {
    const size_t channel = filter % next.scale.size();
    const double factor = next.scale[channel];
    const bool is_dead = next.normalizes && std::abs(factor) < 1 && next.shift[channel] != 0;
    const bool turns_extreme = is_moderate(layer.scale[filter]) && !is_moderate(layer.scale[filter] * factor);
    if (!is_dead && (turns_extreme || !is_moderate(factor))) return false;
  }
  // As a separate step, a BatchNormalization also computes x * scale + shift, so leaving it unfused would be
  // no more accurate.
  const Sensitivity sensitivity = next.normalizes ? Sensitivity::kLow : sensitivity_of(result);
  return can_merge_step(layer.shift, {next.scale, next.shift, next.normalizes}, DType::kFloat, sensitivity);
}

}  // namespace

std::optional<ChannelAffine> foldable_affine(const Node& node, const Constants& constants) {
  if (node.is("Div")) return std::nullopt;  // multiplying by the reciprocal rounds differently
  std::optional<ChannelAffine> affine =
      read_channel_affine(node, [&](const Value* value) { return constants.find_floats(value); });
  if (affine && affine->normalizes && !(all_finite(affine->scale) && all_finite(affine->shift)))
    return std::nullopt;
  return affine;
}

bool FilterAffine::append(const ChannelAffine& next) {
  FilterAffine both = *this;
  for (size_t filter = 0; filter < scale.size(); ++filter) {
    const size_t channel = filter % next.placement.count;
    const double factor = next.scale.empty() ? 1 : next.scale[channel];
    both.scale[filter] *= factor;
    both.shift[filter] = shift[filter] * factor + (next.shift.empty() ? 0 : next.shift[channel]);
  }
  if (!all_finite(both.scale) || !all_finite(both.shift)) return false;
  *this = std::move(both);
  return true;
}

std::vector<const Node*> FilterAffine::absorb_users(const Value* value, int64_t rank, int64_t channel_axis,
                                                    const Context& context) {
  std::vector<const Node*> absorbed;
  for (const Node* user = context.unclaimed_user(value); user && user->output();
       user = context.unclaimed_user(user->output())) {
    const std::optional<ChannelAffine> next = foldable_affine(*user, context);
    if (!next || !next->placement.fits(rank, channel_axis, std::ssize(scale))) break;
    if (!can_absorb(*this, *next, user->output()) || !append(*next)) break;
    absorbed.push_back(user);
  }
  return absorbed;
}

bool all_finite(std::span<const double> values) {
  return std::ranges::all_of(values,
                             [](double x) { return std::abs(x) <= std::numeric_limits<float>::max(); });
}

}  // namespace nnferry::engine
