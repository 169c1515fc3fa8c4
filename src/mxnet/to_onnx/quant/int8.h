#pragma once

// MXNet's quantized tensors, with the arithmetic of its MKL-DNN kernels. The zero point is always 0, and the
// largest magnitude in the range maps to 127.5 in int8 and to 255.5 in uint8. A "step" is the real value of
// one integer unit, which ONNX calls the scale.

#include <optional>

#include "mxnet/to_onnx/translation.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {

// Both ends have the shape (1,).
struct Range {
  Term least;
  Term most;

  static Range between(Builder& b, double least, double most);
  static Range around_zero(Term magnitude) { return {-magnitude, magnitude}; }
  static Range of(Term values);
  // From `min_calib_range` and `max_calib_range`.
  static std::optional<Range> calibrated(Builder& b, MxNode& n);
  // From the node's inputs at `position` and after it.
  static Range read(Builder& b, MxNode& n, size_t position);

  Term magnitude() const;
  // The real value of one step, as a scalar.
  Term step(double levels) const;
};

// The quantized value that a range's largest magnitude maps to, and the same rounded down to an integer.
double levels_of(DType dtype);
double whole_levels_of(DType dtype);

Term to_steps(Term real, Term step, DType dtype);
Term from_steps(Term steps, Term step);

struct Quantized {
  Term steps;
  Range range;

  static Quantized read(Builder& b, MxNode& n, size_t position, size_t range_position);
  static Quantized from(Term real, const Range& range, DType dtype);
  // The int32 result of a product of two quantized tensors, given its `real` value.
  static Quantized product(Term real, const Quantized& left, const Quantized& right);

  Term step() const { return range.step(levels_of(steps.dtype())); }
  Term real() const { return from_steps(steps, step()); }
  NodeOutputs outputs(const char* least_name = "min_output", const char* most_name = "max_output") const;
};

// What the float operator `part` expects of the data's shape. The element type is left unknown.
Fact expected_by_part(const SymbolNode& part, const BackwardQuery& node);

}  // namespace nnferry::mxnet
