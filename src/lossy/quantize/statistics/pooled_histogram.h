#pragma once

#include <array>

#include "lossy/quantize/statistics/channel_histograms.h"

namespace nnferry::lossy::quant {

// The values of all channels of a tensor, each weighted by what an error in it costs.
class PooledHistogram {
 public:
  struct Choice {
    Range range;
    double error;  // weighted squares
  };

  void add(float value, double weight);

  // The range of 255 steps for which rounding and clipping together cost least.
  Choice best_range(bool is_symmetric) const;

 private:
  static constexpr int kBins = 1 << (31 - MagnitudeBins::kShift);

  double error_of(const Range& range, bool is_symmetric) const;

  std::array<std::array<double, kBins>, 2> weights_ = {};  // by sign
  Range extremes_;
};

// Of a grid of 8 bits that spans the range.
float step_of(const Range& range, bool is_symmetric);

}  // namespace nnferry::lossy::quant
