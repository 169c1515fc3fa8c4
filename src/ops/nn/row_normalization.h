#pragma once

#include <vector>

#include "base/tensors/tensor.h"

namespace nnferry {

// Normalizes the rows that `axis` and all later axes form, then scales and shifts them.
struct LayerNorm {
  struct Result {
    std::vector<double> values;
    std::vector<double> means;  // this and the next have one entry per row
    std::vector<double> inverse_deviations;
  };

  int64_t axis;
  double epsilon;
  bool centers;  // false for RMS normalization, which does not subtract the mean

  Result apply(const Tensor& x, const Tensor& scale, const Tensor& bias) const;
};

}  // namespace nnferry
