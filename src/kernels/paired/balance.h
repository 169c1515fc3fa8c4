#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

namespace nnferry::kernels {

// Of a positive float: floor(log2(x)), held to the range in which 2^n and 2^-n are both normal.
inline int exponent_of(float x) { return std::clamp((std::bit_cast<int32_t>(x) >> 23) - 127, -126, 126); }

inline float power_of_two(int exponent) { return std::bit_cast<float>((exponent + 127) << 23); }

// The sums of |x| and of x^4 over a row of the input or over a filter.
struct Moments {
  float first;
  float fourth;
};

// The power of two by which to divide the values before they are paired. The fourth powers decide, since the
// error comes from products of two values. There is none if a few values outweigh the rest: a result could
// then be far smaller than that error.
inline std::optional<int> balancing_exponent(Moments moments, int64_t count) {
  constexpr float kLeastSpread = 5;  // as of nine equal values among zeros
  const float share = moments.first / kLeastSpread;
  const bool is_in_range = moments.fourth > 0x1p-100F && moments.fourth < 0x1p100F;
  if (!is_in_range || share * share * share * share < moments.fourth) return std::nullopt;
  return (exponent_of(moments.fourth / static_cast<float>(count)) + 2) >> 2;
}

}  // namespace nnferry::kernels
