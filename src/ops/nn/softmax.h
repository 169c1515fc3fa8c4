#pragma once

#include <algorithm>
#include <cmath>
#include <span>

namespace nnferry {

// In place, on a row that is not empty.
inline void softmax(std::span<double> row) {
  const double top = std::ranges::max(row);
  double sum = 0;
  for (double& value : row) sum += value = std::exp(value - top);
  for (double& value : row) value /= sum;
}

}  // namespace nnferry
