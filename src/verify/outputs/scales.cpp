#include "verify/outputs/scales.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace nnferry {
namespace {

constexpr double kLargestRatio = 16;
constexpr int kOctavesOfAGap = 4;
// Runtimes approximate functions such as Sigmoid to an absolute error near 1e-7.
constexpr double kLeastFineScale = 1.0 / 64;
// The exponents of floats, with room for some of the doubles beyond them.
constexpr int kOctaves = 320;

double magnitude(double value) { return std::isfinite(value) ? std::abs(value) : 0; }

int octave_of(double magnitude) {
  const int exponent = static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023;
  return std::clamp(exponent + kOctaves / 2, 0, kOctaves - 1);
}

}  // namespace

Scales::Scales(std::span<const double> values, const Ints& shape, Precision precision) : values_(values) {
  measure_slices(shape);
  measure_magnitudes();
  // A short vector has no rows or columns that separate its quantities, and each number may be a different
  // one, so the ratio is tighter.
  ratio_ =
      axes_.empty() ? std::clamp(static_cast<double>(values.size()) / 4, 2.0, kLargestRatio) : kLargestRatio;
  if (precision == Precision::kFine) least_ *= kLeastFineScale;
}

void Scales::measure_magnitudes() {
  largest_up_to_.resize(kOctaves);
  std::vector<int64_t> counts(kOctaves);
  bool has_zeros = false;
  for (const double value : values_) {
    const double size = magnitude(value);
    const int octave = octave_of(size);
    has_zeros = has_zeros || value == 0;
    counts[octave] += size > 0 ? 1 : 0;
    largest_up_to_[octave] = std::max(largest_up_to_[octave], size);
  }
  for (int octave = 1; octave < kOctaves; ++octave)
    largest_up_to_[octave] = std::max(largest_up_to_[octave], largest_up_to_[octave - 1]);
  const int unit = octave_of(1);
  least_ = std::min(1.0, largest_up_to_[unit + kOctavesOfAGap - 1]);

  // If most numbers are large, the small ones are judged as if they were near the tenth percentile. Numbers
  // above a gap in the magnitudes, such as mask values, are not counted.
  int64_t count = 0;
  int end = 0;
  for (int last = unit; end < kOctaves && (end <= last + kOctavesOfAGap || (count == 0 && !has_zeros));
       ++end) {
    count += counts[end];
    if (counts[end] > 0) last = std::max(last, end);
  }
  int tenth = 0;
  for (int64_t below = counts[0]; below * 10 < count; below += counts[tenth]) ++tenth;
  small_ = std::max(least_, largest_up_to_[tenth] / 2);
  find_groups(counts);
}

// Splits the magnitudes into groups that are likely different quantities. A group ends at a gap of two
// octaves. In a single row with large numbers, it also ends at 1 if more numbers lie below 1 than just above
// it, since those are probably scores.
void Scales::find_groups(const std::vector<int64_t>& counts) {
  constexpr int64_t kFewestOfAGroup = 4;
  const int unit = octave_of(1);
  std::vector<int64_t> up_to(kOctaves);
  std::partial_sum(counts.begin(), counts.end(), up_to.begin());
  const int64_t just_above = up_to[unit + kOctavesOfAGap - 1] - up_to[unit - 1];
  const bool has_scores =
      axes_.empty() && largest_up_to_.back() > kLargestRatio && up_to[unit - 1] > just_above;
  group_peaks_ = largest_up_to_;
  for (int octave = kOctaves - 3; octave >= 0; --octave) {
    const bool is_before_gap = up_to[octave + 2] == up_to[octave] && up_to[octave] >= kFewestOfAGroup;
    if (!is_before_gap && !(has_scores && octave == unit - 1))
      group_peaks_[octave] = group_peaks_[octave + 1];
  }
}

void Scales::measure_slices(const Ints& shape) {
  const int64_t count = std::ssize(values_);
  int64_t stride = count;
  for (const int64_t size : shape) {
    if (count == 0) return;
    stride /= size;
    if (size == 1 || size == count) continue;
    Axis& axis = axes_.emplace_back(Axis{stride, std::vector<double>(size)});
    // Among this many slices of random numbers, the smallest peak is about this factor below the others.
    axis.slack = std::pow(static_cast<double>(size), static_cast<double>(size) / static_cast<double>(count));
    for (int64_t position = 0; position < count;) {
      for (double& peak : axis.peaks) {
        for (const double value : values_.subspan(position, stride)) peak = std::max(peak, magnitude(value));
        position += stride;
      }
    }
  }
}

double Scales::at(int64_t position) const {
  const double own = magnitude(values_[position]);
  const double bound = ratio_ * std::max(own, small_);
  // Small elements belong to the group just below `small_`, which may be 1.
  const double group_peak = group_peaks_[octave_of(std::max(own, 0.99 * small_))];
  double scale = std::min({bound, largest_up_to_[octave_of(bound)], std::max(group_peak, small_)});
  for (const Axis& axis : axes_) {
    const double peak = axis.peaks[position / axis.stride % std::ssize(axis.peaks)];
    scale = std::min(scale, axis.slack * std::max(peak, least_));
  }
  return std::max(scale, least_);
}

}  // namespace nnferry
