#pragma once

#include <cstdint>
#include <string_view>

#include "base/tensors/datum.h"

namespace nnferry {

// Tracks whether an output varied over the samples. A constant output could not have shown a difference.
class Variation {
 public:
  void add(const Datum& value);

  // It had two different values, or there was one sample and its elements are not all equal.
  bool has_varied() const { return varies_ || (samples_ == 1 && has_spread_); }
  // As above, or there was one sample and it gave a single number that is not saturated.
  bool suffices() const { return has_varied() || (samples_ == 1 && is_unsaturated_number_); }
  // "constant", "all NaN" or "empty"
  std::string_view state() const;

 private:
  int64_t samples_ = 0;  // on which it held numbers
  size_t first_value_ = 0;
  bool varies_ = false;
  bool has_spread_ = false;
  bool is_unsaturated_number_ = false;
  bool was_nan_ = false;
};

}  // namespace nnferry
