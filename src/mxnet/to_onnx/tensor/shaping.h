#pragma once

// Ways to make, cut and rearrange tensors that the classic and the NumPy operators share.

#include <optional>
#include <vector>

#include "mxnet/to_onnx/translation.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {

Term filled(Term sizes, double value, DType dtype);
// The attribute `shape` as an int64 vector. Unknown sizes come from the inputs that `link_unknown_sizes`
// added.
Term read_sizes(Builder& b, MxNode& n);
// 0, 1, ..., count - 1, where `count` is an int64 vector of one element. Unlike `count_to`, it gives a
// constant if the count is fixed, which opsets without Range need.
Term positions(Term count);
Term as_vector(Term x);
// Without NumPy's shapes, a scalar is a vector of one element.
Term at_least_vector(Term x, const MxNode& n);

// As in Python.
struct AxisSlice {
  int64_t axis;
  std::optional<int64_t> begin;
  std::optional<int64_t> end;
  int64_t step = 1;
};
Term sliced(Term x, const std::vector<AxisSlice>& slices);
Term reversed(Term x, const Ints& axes);
// Each element `count` times in a row.
Term repeated(Term x, int64_t axis, int64_t count);
Term stacked(Builder& b, const Values& parts, int64_t axis);

// Truncates indices of any type to int64, and clips or wraps them to an axis of `data`.
Term clipped_indices(Term indices, Term data, int64_t axis);
Term wrapped_indices(Term indices, Term data, int64_t axis);
// Where, also for bool and int8, which ONNX Runtime's Where lacks.
Term chosen(Term condition, Term then, Term otherwise);

NodeOutputs split_equally(Term x, int64_t axis, int64_t count, bool squeeze);

}  // namespace nnferry::mxnet
