#pragma once

#include <limits>

#include "ir/value.h"

namespace nnferry::opset {

// Up to here, float32 holds every integer.
inline constexpr double kLargestExactInFloat = 0x1p24;

// What holds for all elements of a tensor. Only whole numbers and constants have finite bounds.
struct Bounds {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool is_whole = false;

  bool lies_in(const Bounds& other) const { return low >= other.low && high <= other.high; }
  bool is_below(double magnitude) const { return low > -magnitude && high < magnitude; }
};

// The integers that a type holds without gaps. It is bool, float32 or an integer type.
Bounds integers_of(DType type);

// From the value's type and the nodes that compute it.
Bounds bounds_of(const Value* value);

// Reads all its elements.
Bounds bounds_of_constant(const Tensor& tensor);

}  // namespace nnferry::opset
