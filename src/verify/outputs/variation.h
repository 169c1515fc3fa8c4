#pragma once

#include <cstdint>
#include <string_view>

#include "base/datum.h"

namespace nnferry {

// Whether the values that samples gave one output could have shown a difference.
class Variation {
 public:
  void add(const Datum& value);

  // It took two different values, or its only one has different elements.
  bool is_ample() const { return varies_ || (samples_ == 1 && has_spread_); }
  // That, or its only value is a single number that is not saturated.
  bool suffices() const { return is_ample() || (samples_ == 1 && is_telling_number_); }
  // "constant", "all NaN" or "empty"
  std::string_view state() const;

 private:
  int64_t samples_ = 0;  // on which it held numbers
  size_t first_value_ = 0;
  bool varies_ = false;
  bool has_spread_ = false;
  bool is_telling_number_ = false;
  bool was_nan_ = false;
};

}  // namespace nnferry
