#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <optional>
#include <random>

#include "base/random_seed.h"

namespace nnferry {

// Unlike the standard library's distributions, these give the same numbers for a seed on every platform.
class RandomSource {
 public:
  explicit RandomSource(std::optional<uint32_t> seed)
      : generator_(seed ? *seed : static_cast<uint32_t>(next_random_seed())) {}

  // In [0, 1), with 53 random bits.
  double fraction() {
    const auto high = static_cast<double>(generator_() >> 5);
    const auto low = static_cast<double>(generator_() >> 6);
    return high * 0x1p-27 + low * 0x1p-53;
  }

  // With mean 0 and deviation 1, by the method of Box and Muller.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - fraction()));
    return radius * std::cos(2 * std::numbers::pi * fraction());
  }

 private:
  std::mt19937 generator_;
};

}  // namespace nnferry
