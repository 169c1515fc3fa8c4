#pragma once

// The multiply-add loops behind matrix products and convolutions.

#include <algorithm>
#include <type_traits>
#include <vector>

#include "base/budget.h"
#include "base/tensors/dtype.h"
#include "kernels/gemm/matmul.h"

namespace nnferry {

// Calls `compute(T{})` with the type in which products of `type` are summed: double for double, float for
// other floats, int64_t for all integers.
template <class Compute>
decltype(auto) with_product_type(DType type, Compute&& compute) {
  if (type == DType::kDouble) return compute(double{});
  if (is_float(type)) return compute(float{});
  return compute(int64_t{});
}

// a * b + c, where integers wrap around.
template <class T>
T multiply_add(T a, T b, T c) {
  using Number = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  return static_cast<T>(static_cast<Number>(a) * static_cast<Number>(b) + static_cast<Number>(c));
}

// c[m,n] = a[m,k] * b[k,n], all row-major.
template <class T>
void multiply_matrices(const T* a, const T* b, T* c, int64_t m, int64_t k, int64_t n) {
  const double products_per_row = times(k, n);
  if constexpr (std::is_same_v<T, float>) {
    // Packing `b` for the SIMD kernel does not pay off for a single row, as in a depthwise convolution.
    if (m > 1) {
      spend_work(products_per_row * (kWorkOfAProduct + times(m, kWorkOfAFastProduct)));
      return kernels::matmul(a, b, c, m, k, n);
    }
  }
  using Sum = std::conditional_t<std::is_integral_v<T>, T, double>;
  std::vector<Sum> sums;
  for (int64_t row = 0; row < m; ++row) {
    spend_work(1 + products_per_row * kWorkOfAProduct);
    sums.assign(n, 0);
    for (int64_t term = 0; term < k; ++term) {
      const T factor = a[row * k + term];
      for (int64_t i = 0; i < n; ++i) sums[i] = multiply_add<Sum>(factor, b[term * n + i], sums[i]);
    }
    std::ranges::transform(sums, c + row * n, [](Sum sum) { return static_cast<T>(sum); });
  }
}

}  // namespace nnferry
