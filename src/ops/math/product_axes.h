#pragma once

// The axis rules of matrix products.

#include <vector>

#include "ops/math/einsum_equation.h"
#include "ops/traits/axes.h"

namespace nnferry {

// `positions` tells which input each term of the equation is.
AxisMap axes_by_labels(const AxisQuery& query, const EinsumEquation& equation,
                       const std::vector<size_t>& positions);

// The first factor is input 0. `second` and `addend` are the positions of the other operands.
AxisMap axes_of_matmul(const AxisQuery& query, size_t second);
AxisMap axes_of_gemm(const AxisQuery& query, size_t second, size_t addend);

template <size_t kSecond>
AxisMap matmul_axes(const AxisQuery& query) {
  return axes_of_matmul(query, kSecond);
}

template <size_t kSecond, size_t kAddend>
AxisMap gemm_axes(const AxisQuery& query) {
  return axes_of_gemm(query, kSecond, kAddend);
}

}  // namespace nnferry
