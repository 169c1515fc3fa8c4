#pragma once

#include <cstdint>

#include "kernels/simd/range.h"

namespace nnferry::kernels {

// TopK: the `count` largest or smallest along the middle axis of [outer, length, inner], in order. NaN is the
// largest, and of equal values the first wins.
struct Ranking {
  int64_t outer;
  int64_t length;
  int64_t inner;
  int64_t count;
  bool largest;
};

// `order` is scratch memory for `length` indices. `rows` lies within outer * inner.
void rank_rows(const Ranking& ranking, const float* x, float* values, int64_t* indices, int64_t* order,
               Range rows);

}  // namespace nnferry::kernels
