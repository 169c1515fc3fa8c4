#include "lossy/quantize/statistics/pooled_histogram.h"

namespace nnferry::lossy::quant {
namespace {

constexpr int kBinsPerOctave = 8;
constexpr int kOctavesOfClipping = 5;
constexpr int kOctavesThatMatter = 16;
// A clipped value is always too small, so those errors add up where rounding errors cancel.
constexpr double kCostOfClipping = 2;

}  // namespace

float step_of(const Range& range, bool is_symmetric) {
  return is_symmetric ? range.peak() / INT8_MAX : range.high / UINT8_MAX - range.low / UINT8_MAX;
}

void PooledHistogram::add(float value, double weight) {
  weights_[value < 0][MagnitudeBins::bin_of(value)] += weight;
  extremes_.include(value);
}

double PooledHistogram::error_of(const Range& range, bool is_symmetric) const {
  const double step = step_of(range, is_symmetric);
  const int top = MagnitudeBins::bin_of(extremes_.peak());
  double error = 0;
  for (const bool is_negative : {false, true}) {
    const double bound = is_symmetric ? range.peak() : is_negative ? -range.low : range.high;
    for (int bin = std::max(0, top - kOctavesThatMatter * kBinsPerOctave); bin <= top; ++bin) {
      const double value = MagnitudeBins::middle_of(bin);
      const double excess = std::max(0.0, value - bound);
      error += weights_[is_negative][bin] *
               (std::min(value * value, step * step / 12) + kCostOfClipping * excess * excess);
    }
  }
  return error;
}

PooledHistogram::Choice PooledHistogram::best_range(bool is_symmetric) const {
  Choice best = {extremes_, error_of(extremes_, is_symmetric)};
  const auto try_bounds = [&](std::initializer_list<float Range::*> ends) {
    Range range = best.range;
    for (int bins = 0; bins < kOctavesOfClipping * kBinsPerOctave; ++bins) {
      for (const auto end : ends)
        range.*end = extremes_.*end * std::exp2(static_cast<float>(-bins) / kBinsPerOctave);
      const double error = error_of(range, is_symmetric);
      if (error < best.error) best = {range, error};
    }
  };
  try_bounds({&Range::low, &Range::high});
  try_bounds({&Range::low});
  try_bounds({&Range::high});
  return best;
}

}  // namespace nnferry::lossy::quant
