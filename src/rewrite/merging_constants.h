#pragma once

#include <algorithm>
#include <cmath>
#include <span>

namespace nnferry {

// Whether constants that a model adds may be merged with others. Beside a larger term a small one would lose
// its digits, and a rounding that the model means, as in (x + 12582912) - 12582912, would go.
inline bool can_merge_terms(std::span<const double> terms) {
  constexpr double kMaxTerm = 1 << 12;
  return std::ranges::none_of(terms, [](double term) { return std::abs(term) > kMaxTerm; });
}

}  // namespace nnferry
