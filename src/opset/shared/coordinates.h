#pragma once

// Arithmetic on image coordinates, shared by the decompositions that sample an image.

#include <vector>

#include "opset/shared/indices.h"

namespace nnferry::opset {

// Limits the size of generated constants, which a model's attributes and declared sizes could otherwise make
// arbitrarily large.
inline void require_small_table(double rows, double columns = 1) {
  constexpr int64_t kMaxEntries = 1 << 24;
  if (rows * columns > kMaxEntries)
    unsupported("its replacement would need a table of more than {} indices or weights", kMaxEntries);
}

// Floats narrower than single precision are widened to it.
inline Term at_least_float(Term x) { return x.dtype() == DType::kDouble ? x : x.cast(DType::kFloat); }

// The vector 0, 1, ... below the scalar `count`, in its type.
inline Term counting(Term count) { return positions(count.cast(DType::kInt64)).cast(count.dtype()); }

inline Term with_trailing_axes(Term vector, int64_t count) { return vector.unsqueeze(iota(count, 1)); }

inline Term clamped(Term x, double least, Term most) {
  if (most.fact().constant) return x.apply("Clip", {x.like(least), most});
  return binary("Min", binary("Max", x, least), most);
}

// Keys' cubic filter at distances of up to one pixel, and of one to two.
template <class Real>
Real near_cubic(Real distance, double a) {
  return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
}

template <class Real>
Real far_cubic(Real distance, double a) {
  return (((distance - 5) * distance + 8) * distance - 4) * a;
}

// An integer coordinate and the interpolation weight of the pixel there.
struct Neighbour {
  Term coordinate;
  Term weight;
};

}  // namespace nnferry::opset
