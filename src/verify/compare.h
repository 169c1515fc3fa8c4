#pragma once

#include <optional>
#include <string>

#include "base/datum.h"

namespace nnferry {

// A number agrees if it is within `relative` of the expected one, plus `of_peak` of the largest finite
// expected magnitude in its tensor. The second part covers values near zero, which are differences of larger
// ones.
struct Tolerance {
  double relative = 0;
  double of_peak = 0;
};

// Integers, strings and floats of 8 bits or fewer must be equal.
Tolerance default_tolerance(DType dtype);

struct Comparison {
  std::string mismatch;  // empty if the values agree
  double largest_error = 0;
  double peak = 0;

  bool agrees() const { return mismatch.empty(); }
};

// NaN agrees with NaN, and an infinity with itself. Types and shapes must be equal.
Comparison compare(const Datum& expected, const Datum& actual, std::optional<Tolerance> tolerance = {});

// Whether type, shape and every bit agree.
bool identical(const Datum& a, const Datum& b);
// Whether they are of one kind, and of one type and shape or one length.
bool have_one_form(const Datum& a, const Datum& b);

// One element of a real or string tensor, safe to print.
std::string element_text(const Tensor& tensor, int64_t flat);

// Maps have no order of their own, so they are compared and stored in that of their keys.
Datum sorted_by_key(const Datum& map);

}  // namespace nnferry
