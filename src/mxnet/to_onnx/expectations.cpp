#include "mxnet/to_onnx/expectations.h"

#include <algorithm>
#include <utility>

namespace nnferry::mxnet {
namespace {

// A consumer that flattens expects a rank of 2 whatever it gets, so an axis beyond that is no fault.
bool has_axis(const Fact& fact, int64_t axis) { return fact.rank() > (axis < 0 ? -(axis + 1) : axis); }

Dim& size_at(Fact& fact, int64_t axis) { return (*fact.shape)[normalize_axis(axis, *fact.rank())]; }

// All that is left to say where `axis` shows the expected rank to be too low.
Fact reaching(const Fact& output, int64_t axis) {
  if (!output.shape || axis < 0 || axis >= kMaxRank) return Fact::tensor(output.dtype);
  return Fact::tensor(output.dtype, unknown_shape(axis + 1));
}

// Only above rank 2 are the other sizes sure not to be those of a flattened tensor.
Fact with_axis_open(Fact output, int64_t axis) {
  if (!has_axis(output, axis)) return reaching(output, axis);
  if (output.rank() == 2) output.shape = unknown_shape(2);
  size_at(output, axis) = Dim::unknown();
  return output;
}

}  // namespace

// With a stored operand, such as a mean, it is that one which is stretched.
Fact broadcast_expects(Backwards& node) {
  const Fact& output = node.output;
  if (!output.shape || node.weight.rank() > output.rank()) return Fact::tensor(output.dtype);
  return node.weight.shape ? output : Fact::tensor(output.dtype, unknown_shape(*output.rank()));
}

Fact concat_expects(Backwards& node) {
  return with_axis_open(node.output, node.attributes.integer("dim", 1));
}

Fact expand_dims_expects(Backwards& node) {
  const int64_t axis = node.attributes.integer("axis");
  Fact input = node.output;
  // An expected rank that does not reach the new axis has left just that one out.
  if (input.rank() == axis) return input;
  if (input.rank() < 2 || !has_axis(input, axis)) return Fact::tensor(input.dtype);
  input.shape->erase(input.shape->begin() + normalize_axis(axis, *input.rank()));
  return input;
}

Fact repeat_expects(Backwards& node) {
  if (!node.attributes.has("axis")) return Fact::tensor(node.output.dtype);
  return with_axis_open(node.output, node.attributes.integer("axis"));
}

// Of the shapes that it turns into the same samples, the simplest: one row each.
Fact reshape_expects(Backwards& node) {
  const Ints sizes = node.attributes.tuple("shape");
  const bool keeps_batch = sizes.size() > 1 && (sizes[0] == 0 || sizes[0] == -1);
  if (!keeps_batch || std::ranges::min(Ints(sizes.begin() + 1, sizes.end())) < 1)
    return Fact::tensor(node.output.dtype);
  return Fact::tensor(node.output.dtype,
                      Shape{Dim::unknown(), element_count(Ints(sizes.begin() + 1, sizes.end()))});
}

Fact slice_axis_expects(Backwards& node) {
  return with_axis_open(node.output, node.attributes.integer("axis"));
}

Fact slice_channel_expects(Backwards& node) {
  const int64_t axis = node.attributes.integer("axis", 1);
  const int64_t parts = node.attributes.positive("num_outputs");
  Fact input = node.output;
  if (node.attributes.flag("squeeze_axis") && axis < kMaxRank && (input.shape || axis > 0)) {
    // Where consumers tell less, it has the least rank that has this axis.
    if (input.rank() < axis) input.shape = unknown_shape(axis);
    const int64_t rank = *input.rank() + 1;
    if (axis < -rank) return Fact::tensor(input.dtype);
    input.shape->insert(input.shape->begin() + normalize_axis(axis, rank), Dim(1));
  }
  if (!has_axis(input, axis)) return reaching(input, axis);
  size_at(input, axis) *= parts;
  return input;
}

Fact swap_axis_expects(Backwards& node) {
  const int64_t first = node.attributes.integer("dim1", 0);
  const int64_t second = node.attributes.integer("dim2", 0);
  Fact input = node.output;
  if (!has_axis(input, first) || !has_axis(input, second)) return reaching(input, std::max(first, second));
  std::swap(size_at(input, first), size_at(input, second));
  return input;
}

Fact transpose_expects(Backwards& node) {
  const Ints order = node.attributes.tuple("axes");
  Fact input = node.output;
  if (order.empty()) {
    if (input.shape) std::ranges::reverse(*input.shape);
    return input;
  }
  input = Fact::tensor(input.dtype, unknown_shape(std::ssize(order)));
  if (node.output.rank() != input.rank()) return input;
  for (size_t axis = 0; axis < order.size(); ++axis) size_at(input, order[axis]) = (*node.output.shape)[axis];
  return input;
}

}  // namespace nnferry::mxnet
