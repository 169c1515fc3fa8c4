#pragma once

// The activations inside ONNX Runtime's fused operators.

#include <cmath>
#include <numbers>

namespace nnferry::gate {

inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
inline double silu(double x) { return x * sigmoid(x); }
inline double gelu(double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }
inline double tanh_gelu(double x) {
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

}  // namespace nnferry::gate
