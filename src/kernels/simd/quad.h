#pragma once

#include <cstdint>
#include <cstring>

namespace nnferry::kernels {

// to[row * to_stride + column] = from[column * from_stride + row], for four rows and columns of four bytes.
inline void transpose_quad(const void* from, int64_t from_stride, void* to, int64_t to_stride) {
  using Quad = uint32_t __attribute__((vector_size(16)));
  Quad in[4];
  for (int i = 0; i < 4; ++i) std::memcpy(&in[i], static_cast<const uint32_t*>(from) + i * from_stride, 16);
  for (int half = 0; half < 2; ++half) {
    const auto zip = [half](Quad a, Quad b) {
      return half == 0 ? __builtin_shufflevector(a, b, 0, 4, 1, 5)
                       : __builtin_shufflevector(a, b, 2, 6, 3, 7);
    };
    const Quad left = zip(in[0], in[1]);
    const Quad right = zip(in[2], in[3]);
    const Quad rows[] = {__builtin_shufflevector(left, right, 0, 1, 4, 5),
                         __builtin_shufflevector(left, right, 2, 3, 6, 7)};
    for (int i = 0; i < 2; ++i)
      std::memcpy(static_cast<uint32_t*>(to) + (2 * half + i) * to_stride, &rows[i], 16);
  }
}

}  // namespace nnferry::kernels
