#pragma once

#include "base/tensors/tensor.h"

namespace nnferry::probe {

struct ValueRange {
  double low = -2;
  double high = 2;
  bool is_whole = false;
};

// Values spread evenly over the range, in an order that only the seed decides. Reals are distinct and exact
// in float16, so neither ties nor a runtime's precision decide a comparison. For an integer type, a range of
// reals is stretched to hold enough whole numbers.
Tensor seeded_values(DType dtype, const Ints& shape, ValueRange range, int seed);

// The vector's elements, repeated as often as it takes to fill the shape.
Tensor repeated_to(const Tensor& vector, const Ints& shape);

}  // namespace nnferry::probe
