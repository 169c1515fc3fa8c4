#include "rewrite/affine.h"

#include <algorithm>

#include "ops/core/node_operands.h"
#include "ops/nn/batch_normalization.h"

namespace nnferry {

std::optional<ConstantStep> read_constant_step(const Node& node, const ConstantLookup& constants) {
  const bool multiplies = node.is("Mul") || node.is("Div");
  if (!multiplies && !node.is("Add") && !node.is("Sub")) return std::nullopt;
  if (node.schema->version < 7) return std::nullopt;  // it broadcasts by other rules
  const size_t side = constants(node.input(1)) != nullptr ? 1 : 0;
  const Tensor* constant = constants(node.input(side));
  if (constant == nullptr || !is_float(constant->dtype()) || (side == 0 && node.is("Div")))
    return std::nullopt;

  ConstantStep step{.input = node.input(1 - side),
                    .constant = node.input(side),
                    .multiplies = multiplies,
                    .negates_input = side == 0 && node.is("Sub"),
                    .numbers = constant->as<double>().copy()};
  if (side == 1 && (node.is("Sub") || node.is("Div"))) {
    for (double& number : step.numbers) number = multiplies ? 1 / number : -number;
  }
  if (!multiplies && !can_merge_terms(step.numbers)) return std::nullopt;
  return step;
}

std::optional<Statistics> read_statistics(const Node& node, const ConstantLookup& constants) {
  if (!node.is("BatchNormalization") || node.inputs().size() != 5) return std::nullopt;
  const auto norm = BatchNormalization::read(NodeOperands(node));
  if (norm.training || !norm.spatial) return std::nullopt;

  std::vector<std::vector<double>> parameters;
  for (const Value* input : node.inputs().subspan(1)) {
    const Tensor* tensor = constants(input);
    if (tensor == nullptr || tensor->rank() != 1) return std::nullopt;
    parameters.push_back(tensor->as<double>().copy());
    if (parameters.back().size() != parameters.front().size()) return std::nullopt;
  }
  return Statistics{parameters[0], parameters[1], parameters[2], parameters[3], norm.epsilon};
}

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

std::optional<ChannelAffine> read_channel_affine(const Node& node, const ConstantLookup& constants) {
  if (const std::optional<Statistics> statistics = read_statistics(node, constants)) {
    if (!statistics->can_multiply_first()) return std::nullopt;
    return ChannelAffine{.input = node.input(0),
                         .placement = {.count = std::ssize(statistics->scale), .least_rank = 2, .axis = 1},
                         .scale = statistics->factors(),
                         .shift = statistics->terms(),
                         .normalizes = true};
  }
  std::optional<ConstantStep> step = read_constant_step(node, constants);
  if (!step) return std::nullopt;
  const std::optional<ChannelPlacement> placement = ChannelPlacement::of(*constants(step->constant));
  if (!placement) return std::nullopt;
  ChannelAffine affine{step->input, *placement};
  (step->multiplies ? affine.scale : affine.shift) = std::move(step->numbers);
  if (step->negates_input) affine.scale.assign(placement->count, -1);
  return affine;
}

}  // namespace nnferry
