#pragma once

#include <optional>
#include <vector>

#include "engine/lowering/lowering.h"
#include "rewrite/affine.h"

namespace nnferry::engine {

// Of a BatchNormalization, or of a Mul, Add or Sub with a float constant.
std::optional<ChannelAffine> foldable_affine(const Node& node, const Constants& constants);

// A scale and a shift for each filter of a convolution or a matrix product.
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
