#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "ops/core/eval.h"
#include "ops/tensor/movement.h"

namespace nnferry {

// x + bias in double precision, where `bias` broadcasts to `x`.
inline Tensor with_bias(const Tensor& x, const Tensor& bias) {
  std::vector<double> sums = x.as<double>().copy();
  std::ranges::transform(sums, broadcast_to(bias, x.shape()).as<double>(), sums.begin(), std::plus());
  return Tensor::of(x.shape(), std::move(sums));
}

// Adds the input at `position` as a bias, if the node has that input.
inline Tensor with_optional_bias(const Tensor& x, const Eval& c, size_t position) {
  return c.has_input(position) ? with_bias(x, c.input(position)) : x;
}

// x * factor in double precision.
inline Tensor scaled(const Tensor& x, double factor) {
  std::vector<double> products = x.as<double>().copy();
  for (double& value : products) value *= factor;
  return Tensor::of(x.shape(), std::move(products));
}

}  // namespace nnferry
