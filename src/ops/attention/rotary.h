#pragma once

#include "base/tensors/tensor.h"

namespace nnferry {

// Turns pairs at the front of each head of `x`, which is [batch, heads, length, size]. The angles are
// [batch, length, pairs], and the caller sees to it that a head has room for all pairs.
Tensor rotate_pairs(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool interleaved);

}  // namespace nnferry
