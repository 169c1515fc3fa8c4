#pragma once

// Reads nodes that scale and shift a value by constants. The simplifier and the engine fold them into
// weights.

#include <optional>
#include <vector>

#include "rewrite/merging_constants.h"
#include "rewrite/stored_values.h"

namespace nnferry {

// An Add, Sub, Mul or Div with a constant, as input + numbers or input * numbers.
struct ConstantStep {
  Value* input;
  Value* constant;
  bool multiplies;
  bool negates_input;           // it is constant - input
  std::vector<double> numbers;  // negated for input - constant, inverted for input / constant
};
// Nothing for constant / input, and for terms that are too large to merge with others.
std::optional<ConstantStep> read_constant_step(const Node& node, const ConstantLookup& constants);

// Nothing unless the node is a BatchNormalization in inference mode, with constant parameters per channel.
std::optional<Statistics> read_statistics(const Node& node, const ConstantLookup& constants);

// How a constant with one value per channel, or a single value, broadcasts against a tensor.
struct ChannelPlacement {
  int64_t count = 1;
  int64_t least_rank = 0;       // a tensor of lower rank would grow by broadcasting
  std::optional<int64_t> axis;  // negative from the end; absent for a single value that fits any axis

  // Of a constant that is broadcast by NumPy's rule. Nothing if it varies along several axes.
  static std::optional<ChannelPlacement> of(const Tensor& constant);

  // Whether it follows `channel_axis` of a tensor and leaves the shape as it is.
  bool fits(int64_t rank, int64_t channel_axis, int64_t channels) const;
};

// input * scale + shift, with constants that vary along one axis at most.
struct ChannelAffine {
  Value* input;
  ChannelPlacement placement;
  std::vector<double> scale;  // `placement.count` values, or none
  std::vector<double> shift;
  bool normalizes = false;  // it is a BatchNormalization
};
// Of a constant step or a BatchNormalization. The numbers need not be finite.
std::optional<ChannelAffine> read_channel_affine(const Node& node, const ConstantLookup& constants);

}  // namespace nnferry
