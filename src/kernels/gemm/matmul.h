#pragma once

#include <cstdint>

namespace nnferry::kernels {

// c[m,n] = a[m,k] * b[k,n], all row-major, on the calling thread. Any size may be zero.
void matmul(const float* a, const float* b, float* c, int64_t m, int64_t k, int64_t n);

}  // namespace nnferry::kernels
