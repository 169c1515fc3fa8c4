#pragma once

#include <algorithm>
#include <cmath>

#include "base/tensors/tensor.h"

namespace nnferry::lossy {

// The extremes of a value on the samples. It always includes zero, and ignores what is not finite.
struct Range {
  float low = 0;
  float high = 0;
  float least = INFINITY;  // the smallest magnitude but zero

  float peak() const { return std::max(-low, high); }

  void include(float value) {
    if (value != 0 && std::isfinite(value)) include(Range{value, value, std::abs(value)});
  }
  void include(const Range& other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
    least = std::min(least, other.least);
  }
  void include(const Tensor& tensor) {
    for (const float value : tensor.as<float>()) include(value);
  }
};

}  // namespace nnferry::lossy
