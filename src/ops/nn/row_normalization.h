#pragma once

#include <vector>

#include "base/tensor.h"

namespace nnferry {

// Normalizes the rows that `axis` and all later axes form, then scales and shifts them.
struct LayerNorm {
  struct Result {
    std::vector<double> values;
    std::vector<double> means;  // one for each row, like the next
    std::vector<double> inverse_deviations;
  };

  int64_t axis;
  double epsilon;
  bool centers;  // otherwise the mean is taken to be zero

  Result apply(const Tensor& x, const Tensor& scale, const Tensor& bias) const;
};

}  // namespace nnferry
