#include "engine/lowering/channel_affine.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/nn/normalization.h"
#include "rewrite/merging_constants.h"

namespace nnferry::engine {
namespace {

std::optional<ChannelAffine> of_batch_normalization(const Node& node, const Constants& constants) {
  const InputFacts facts(node, constants);
  const auto norm = BatchNormalization::read(Operands(node, facts.all()));
  if (norm.training || !norm.spatial) return std::nullopt;

  std::vector<std::vector<double>> parameters;
  for (const Value* input : node.inputs().subspan(1)) {
    const Tensor* tensor = constants.find_floats(input);
    if (!tensor || tensor->rank() != 1) return std::nullopt;
    parameters.push_back(tensor->as<double>().copy());
    if (parameters.back().size() != parameters.front().size()) return std::nullopt;
  }
  const Statistics statistics{parameters[0], parameters[1], parameters[2], parameters[3], norm.epsilon};
  if (!statistics.can_multiply_first()) return std::nullopt;
  ChannelAffine affine{.input = node.input(0),
                       .placement = {.count = std::ssize(statistics.scale), .least_rank = 2, .axis = 1},
                       .scale = statistics.factors(),
                       .shift = statistics.terms(),
                       .normalizes = true};
  if (!all_finite(affine.scale) || !all_finite(affine.shift)) return std::nullopt;
  return affine;
}

std::optional<ChannelAffine> of_arithmetic(const Node& node, const Constants& constants) {
  if (node.schema->version < 7) return std::nullopt;  // broadcasting had other rules
  const bool constant_first = !constants.find(node.input(1));
  const Tensor* constant = constants.find_floats(node.input(constant_first ? 0 : 1));
  const auto placement = constant ? ChannelPlacement::of(*constant) : std::nullopt;
  if (!placement) return std::nullopt;

  ChannelAffine affine{node.input(constant_first ? 1 : 0), *placement};
  (node.is("Mul") ? affine.scale : affine.shift) = constant->as<double>().copy();
  if (!can_merge_terms(affine.shift)) return std::nullopt;
  if (node.is("Sub") && constant_first) affine.scale.assign(placement->count, -1);
  if (node.is("Sub") && !constant_first) {
    for (double& shift : affine.shift) shift = -shift;
  }
  return affine;
}

// The weights are not read here, so an extreme factor is taken to push them out of range. That spares the
// dead channels of a BatchNormalization, whose results are their shifts.
bool can_absorb(const FilterAffine& layer, const ChannelAffine& next, const Value* result) {
  for (size_t filter = 0; !next.scale.empty() && filter < layer.scale.size(); ++filter) {
    const size_t channel = filter % next.scale.size();
    const double factor = next.scale[channel];
    const bool is_dead = next.normalizes && std::abs(factor) < 1 && next.shift[channel] != 0;
    const bool turns_extreme = is_moderate(layer.scale[filter]) && !is_moderate(layer.scale[filter] * factor);
    if (!is_dead && (turns_extreme || !is_moderate(factor))) return false;
  }
  // A BatchNormalization multiplies first as a step of its own too, so what follows it gains nothing from
  // one.
  const Exposure exposure = next.normalizes ? Exposure::kHidden : exposure_of(result);
  return can_merge_step(layer.shift, {next.scale, next.shift, next.normalizes}, DType::kFloat, exposure);
}

}  // namespace

std::optional<ChannelPlacement> ChannelPlacement::of(const Tensor& constant) {
  ChannelPlacement placement{.count = constant.size(), .least_rank = constant.rank()};
  if (constant.size() == 1) return placement;
  const auto size = std::ranges::find(constant.shape(), constant.size());
  if (size == constant.shape().end()) return std::nullopt;
  placement.axis = size - constant.shape().end();
  return placement;
}

bool ChannelPlacement::fits(int64_t rank, int64_t channel_axis, int64_t channels) const {
  if (rank < least_rank) return false;
  return !axis || (normalize_axis(*axis, rank) == channel_axis && count == channels);
}

std::optional<ChannelAffine> ChannelAffine::of(const Node& node, const Constants& constants) {
  if (node.is("BatchNormalization")) return of_batch_normalization(node, constants);
  if (node.is("Mul") || node.is("Add") || node.is("Sub")) return of_arithmetic(node, constants);
  return std::nullopt;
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
  for (const Node* user = context.free_user(value); user && user->output();
       user = context.free_user(user->output())) {
    const std::optional<ChannelAffine> next = ChannelAffine::of(*user, context);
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
