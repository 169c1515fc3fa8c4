#pragma once

#include <span>
#include <vector>

#include "base/tensors/sizes.h"

namespace nnferry {

enum class Precision {
  kFine,    // 32 bits and more
  kCoarse,  // 16 bits, or a tolerance that the user chose
};

// The magnitude against which each element's error is judged. A number near zero is often a difference of
// larger ones and carries their rounding error. So an element's scale is the largest magnitude among the
// elements that could be the same quantity: those in its row, column and channel that are not many times
// larger than itself. Mask values, or box coordinates beside scores, therefore do not loosen the tolerance.
class Scales {
 public:
  // `values` must outlive it.
  Scales(std::span<const double> values, const Ints& shape, Precision precision);

  // At least the element's own magnitude.
  double at(int64_t position) const;

 private:
  struct Axis {
    int64_t stride;
    std::vector<double> peaks;  // of the slice at each index
    double slack;               // a factor on the peaks, since a short slice may be small by chance
  };

  void measure_magnitudes();
  void find_groups(const std::vector<int64_t>& counts);
  void measure_slices(const Ints& shape);

  std::span<const double> values_;
  std::vector<double> largest_up_to_;  // for each binary exponent
  std::vector<double> group_peaks_;    // likewise: the largest magnitude before the next gap
  std::vector<Axis> axes_;
  double ratio_ = 0;  // how many times larger than an element a neighbour may be
  double least_ = 0;  // no scale is smaller
  double small_ = 0;  // smaller elements count as this large
};

}  // namespace nnferry
