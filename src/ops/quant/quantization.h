#pragma once

// The arithmetic that quantized operators share. Where the specification leaves the rounding open, it follows
// ONNX Runtime: sums are exact, and scales are combined and applied in float32.

#include <functional>

#include "ops/core/eval.h"

namespace nnferry {

// value = (quantized - zero_point) * scale. Both broadcast to the tensor that they describe.
struct Scaling {
  Tensor scale;
  Tensor zero_point;

  // One scale at input `position`, and one zero point, which may be absent, after it.
  static Scaling per_tensor(const Eval& c, size_t position);
  // The uint8 scaling whose range just covers `values` and zero.
  static Scaling covering(const Tensor& values);
};

// An optional input; zero where it is absent.
Tensor input_or_zero(const Eval& c, size_t position);
// A scale or zero point as a scalar. Fails unless it has one element.
Tensor single(const Tensor& parameter);

// `formula` of each pair of elements in float32, with `b` broadcast to the shape of `a`.
Tensor combine(const Tensor& a, const Tensor& b, const std::function<float(float, float)>& formula);
// The same in double precision.
Tensor combine_wide(const Tensor& a, const Tensor& b, const std::function<double(double, double)>& formula);

// quantized - zero_point as doubles, in which sums of products of 8-bit integers are exact.
Tensor centered(const Tensor& quantized, const Tensor& zero_point);
// round(steps) + zero_point in `type`, where `steps` is a value divided by its scale. Integers always
// saturate.
Tensor round_and_offset(const Tensor& steps, const Tensor& zero_point, DType type, bool saturate = true);

Tensor quantize(const Tensor& values, const Scaling& scaling, DType type);
Tensor dequantize(const Tensor& quantized, const Scaling& scaling);
// Quantizes the integer sums of a matrix product or convolution, whose scale is `sum_scale`.
Tensor requantize(const Tensor& sums, const Tensor& sum_scale, const Scaling& output, DType type);

}  // namespace nnferry
