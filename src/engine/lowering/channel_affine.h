#pragma once

#include <optional>
#include <vector>

#include "engine/lowering/tuning.h"

namespace nnferry::engine {

// Where a constant that has one value for each channel, or one for all, lies against a tensor.
struct ChannelPlacement {
  int64_t count = 1;
  int64_t least_rank = 0;       // a tensor of lower rank would grow by broadcasting
  std::optional<int64_t> axis;  // negative from the end; absent for a single value that fits any axis

  // Of a constant that is broadcast by NumPy's rule. Nothing if it varies along several axes.
  static std::optional<ChannelPlacement> of(const Tensor& constant);

  // Whether it follows `channel_axis` of a tensor and leaves the shape as it is.
  bool fits(int64_t rank, int64_t channel_axis, int64_t channels) const;
};

// x * scale + shift with constants along one axis: BatchNormalization, or Mul, Add or Sub with a constant.
struct ChannelAffine {
  const Value* input;
  ChannelPlacement placement;
  std::vector<double> scale;  // `placement.count` values, or none
  std::vector<double> shift;
  bool normalizes = false;  // it is a BatchNormalization

  static std::optional<ChannelAffine> of(const Node& node, const Constants& constants);
};

// A factor and a term for each filter of a convolution or a matrix product.
struct FilterAffine {
  std::vector<double> scale;
  std::vector<double> shift;

  explicit FilterAffine(int64_t filters) : scale(filters, 1), shift(filters, 0) {}

  // Applies `next` after this. False, without a change, if a coefficient would not be a finite float: inside
  // a sum it would give NaN where the nodes give infinity.
  bool append(const ChannelAffine& next);

  // Appends the chain of affine nodes that starts at `value`, as far as no digits are lost, and returns them.
  std::vector<const Node*> absorb_users(const Value* value, int64_t rank, int64_t channel_axis,
                                        const Context& context);
};

// Whether each value is finite as a float.
bool all_finite(std::span<const double> values);

}  // namespace nnferry::engine
