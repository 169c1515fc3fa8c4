#pragma once

// Moves the channel axis between the second place and the last.

#include <algorithm>

#include "base/error.h"
#include "ops/tensor/movement.h"

namespace nnferry {

// These two take a shape, or a list of axes.
template <class Sizes>
Sizes to_channels_first(Sizes sizes) {
  require(sizes.size() >= 3, "a tensor of rank {} has no spatial axis", sizes.size());
  std::rotate(sizes.begin() + 1, sizes.end() - 1, sizes.end());
  return sizes;
}

template <class Sizes>
Sizes to_channels_last(Sizes sizes) {
  require(sizes.size() >= 3, "a tensor of rank {} has no spatial axis", sizes.size());
  std::rotate(sizes.begin() + 1, sizes.begin() + 2, sizes.end());
  return sizes;
}

inline Tensor to_channels_first(const Tensor& x) { return transpose(x, to_channels_first(iota(x.rank()))); }
inline Tensor to_channels_last(const Tensor& x) { return transpose(x, to_channels_last(iota(x.rank()))); }

}  // namespace nnferry
