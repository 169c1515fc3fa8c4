#pragma once

// When the constants of consecutive steps may become one. The simplifier and the engine ask alike.

#include <span>
#include <vector>

#include "base/tensors/dtype.h"
#include "rewrite/exposure.h"

namespace nnferry {

// Whether constants that a model adds may be merged with others. Beside a larger term a small one would lose
// its digits, and a rounding that the model means, as in (x + 12582912) - 12582912, would go.
bool can_merge_terms(std::span<const double> terms);

// Past these bounds, a model means the overflow or the underflow that a factor causes. Zero is moderate.
bool is_moderate(double factor);

// value * scale + shift. Each list has a number for each channel, one for all, or none if it does nothing.
struct AffineStep {
  std::span<const double> scale;
  std::span<const double> shift;
  bool normalizes = false;  // it is a BatchNormalization, so its shift is no constant that the model states
};

// Whether `step` of (x + offsets) may be computed as x * scale + (offsets * scale + shift), with those
// constants rounded to `dtype`. It may not if an epsilon would vanish in an offset, if the terms cancel, or
// if a large mean would be scaled before it is subtracted.
bool can_merge_step(std::span<const double> offsets, const AffineStep& step, DType dtype, Exposure exposure);

// The parameters of a BatchNormalization in inference mode.
struct Statistics {
  std::vector<double> scale;
  std::vector<double> bias;
  std::vector<double> mean;
  std::vector<double> variance;
  double epsilon;

  // The node as x * factors + terms.
  std::vector<double> factors() const;
  std::vector<double> terms() const;
  // Whether that form is as good. It is not where a mean lies many deviations from zero.
  bool can_multiply_first() const;
};

}  // namespace nnferry
