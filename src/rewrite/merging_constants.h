#pragma once

// When the constants of consecutive nodes can be merged without losing precision. The simplifier and the
// engine use the same rules.

#include <span>
#include <vector>

#include "base/tensors/dtype.h"
#include "rewrite/sensitivity.h"

namespace nnferry {

// Whether these addends are small enough to merge with others. A large one would swallow a small one, and
// would remove an intended rounding such as (x + 12582912) - 12582912.
bool can_merge_terms(std::span<const double> terms);

// Whether a factor is neither huge nor tiny. Otherwise the model may intend an overflow or underflow. Zero is
// moderate.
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
bool can_merge_step(std::span<const double> offsets, const AffineStep& step, DType dtype,
                    Sensitivity sensitivity);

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
  // Whether that form is as accurate. It is not if a mean lies many standard deviations from zero.
  bool can_multiply_first() const;
};

}  // namespace nnferry
