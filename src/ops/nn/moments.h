#pragma once

#include <cmath>
#include <span>

namespace nnferry {

// The mean and the population variance, which divides by n and not by n - 1.
struct Moments {
  double mean = 0;
  double variance = 0;

  static Moments of(std::span<const double> values) {
    const auto count = static_cast<double>(values.size());
    double sum = 0;
    for (const double value : values) sum += value;
    const double mean = sum / count;
    double squares = 0;
    for (const double value : values) squares += (value - mean) * (value - mean);
    return {mean, squares / count};
  }

  double inverse_deviation(double epsilon) const { return 1 / std::sqrt(variance + epsilon); }
};

}  // namespace nnferry
