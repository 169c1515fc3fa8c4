#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/tensors/datum.h"
#include "verify/outputs/scales.h"

namespace nnferry {

// A number agrees if it is within `relative` of the expected one, plus `of_scale` of its scale (scales.h).
struct Tolerance {
  double relative = 0;
  double of_scale = 0;
  // With kCoarse, the fraction `of_scale` of integers or strings may differ too.
  Precision precision = Precision::kFine;

  // The tolerance that a single number, such as that of --tolerance, stands for.
  static Tolerance of_scale_alone(double share) { return {0, share, Precision::kCoarse}; }
  double allowed(double expected, double scale) const;
};

// Integers, strings and floats of 8 bits or fewer must be equal.
Tolerance default_tolerance(DType dtype);

struct Comparison {
  std::string mismatch;  // empty if the values agree
  double largest_error = 0;
  double peak = 0;
  // The largest error as a share of its scale; for integers and strings, the share of them that differ.
  double relative_error = 0;
  bool has_wrong_finite_value = false;  // a mismatch where a finite value was expected
  bool replaces_a_nan = false;          // a finite value where NaN was expected

  bool agrees() const { return mismatch.empty(); }
};

// NaN agrees with NaN, and an infinity with itself. Types and shapes must be equal.
Comparison compare(const Datum& expected, const Datum& actual, std::optional<Tolerance> tolerance = {});

// Whether type, shape and every bit agree.
bool identical(const Datum& a, const Datum& b);
// Whether they have the same kind and, for tensors, the same type and shape or, for lists, the same length.
bool have_one_form(const Datum& a, const Datum& b);

bool is_same_number(double a, double b);  // NaN is NaN

// Whether the floats inside hold no infinity or NaN, or no NaN.
bool is_finite(const Datum& datum);
bool is_free_of_nan(const Datum& datum);

// If both are float tensors: `datum` cast to the type of `model`, and the less precise of the two types.
Datum in_type_of(const Datum& model, const Datum& datum);
DType coarser_type(const Datum& a, const Datum& b);

// The tensor, or those of a container. A map gives its keys and its values.
std::vector<Tensor> tensors_in(const Datum& datum);
// A complex tensor as pairs along a further axis, and any other as it is.
Tensor real_parts(const Tensor& tensor);

// One element of a real or string tensor, safe to print.
std::string element_text(const Tensor& tensor, int64_t flat);

// The value as a NumPy file holds it. ZipMap's list of maps is one array of [rows, sorted keys].
Tensor as_array(const Datum& datum);

// Maps have no order of their own, so they are compared and stored in that of their keys.
Datum sorted_by_key(const Datum& map);

}  // namespace nnferry
