#pragma once

// Convolution as im2col followed by a matrix product. Results have the type that `with_product_type` picks
// for `x`. The callers have checked all shapes; `bias` may be null.

#include "base/tensors/tensor.h"
#include "ops/nn/window.h"

namespace nnferry {

// x: [N, C, inputs...], weights: [M, C / groups, kernel...], result: [N, M, outputs...].
Tensor convolve(const Tensor& x, const Tensor& weights, const Tensor* bias, const WindowAxes& axes,
                int64_t groups);

// The transposed convolution. x: [N, M, outputs...], weights: [M, C / groups, kernel...], result: [N, C,
// inputs...].
Tensor convolve_transposed(const Tensor& x, const Tensor& weights, const Tensor* bias, const WindowAxes& axes,
                           int64_t groups);

}  // namespace nnferry
