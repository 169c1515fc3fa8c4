#include "mxnet/to_onnx/shared/backward_inference.h"

#include <algorithm>
#include <utility>

namespace nnferry::mxnet {
namespace {

// A consumer that flattens its input expects rank 2 whatever the true rank is, so an axis beyond the expected
// rank is not an error.
bool has_axis(const Fact& fact, int64_t axis) { return fact.rank() > (axis < 0 ? -(axis + 1) : axis); }

Dim& size_at(Fact& fact, int64_t axis) { return (*fact.shape)[normalize_axis(axis, *fact.rank())]; }

// For an `axis` beyond the expected rank: all that is known is that the input has at least that many axes.
Fact with_rank_for_axis(const Fact& output, int64_t axis) {
  if (!output.shape || axis < 0 || axis >= kMaxRank) return Fact::tensor(output.dtype);
  return Fact::tensor(output.dtype, unknown_shape(axis + 1));
}

// The expected output with an unknown size along `axis`. At rank 2 the other size is dropped too, because it
// may be that of a flattened tensor.
Fact with_unknown_axis(Fact output, int64_t axis) {
  if (!has_axis(output, axis)) return with_rank_for_axis(output, axis);
  if (output.rank() == 2) output.shape = unknown_shape(2);
  size_at(output, axis) = Dim::unknown();
  return output;
}

}  // namespace

// If one operand is a weight, such as a mean, that is assumed to be the one that is broadcast.
Fact broadcast_expects(BackwardQuery& node) {
  const Fact& output = node.output;
  if (!output.shape || node.weight.rank() > output.rank()) return Fact::tensor(output.dtype);
  return node.weight.shape ? output : Fact::tensor(output.dtype, unknown_shape(*output.rank()));
}

Fact concat_expects(BackwardQuery& node) {
  return with_unknown_axis(node.output, node.attributes.integer("dim", 1));
}

Fact expand_dims_expects(BackwardQuery& node) {
  const int64_t axis = node.attributes.integer("axis");
  Fact input = node.output;
  // If the new axis lies just past the expected rank, the expectation already describes the input.
  if (input.rank() == axis) return input;
  if (input.rank() < 2 || !has_axis(input, axis)) return Fact::tensor(input.dtype);
  input.shape->erase(input.shape->begin() + normalize_axis(axis, *input.rank()));
  return input;
}

Fact repeat_expects(BackwardQuery& node) {
  if (!node.attributes.has("axis")) return Fact::tensor(node.output.dtype);
  return with_unknown_axis(node.output, node.attributes.integer("axis"));
}

// Many input shapes would fit. The simplest is chosen: one row per sample.
Fact reshape_expects(BackwardQuery& node) {
  const Ints sizes = node.attributes.tuple("shape");
  const bool keeps_batch = sizes.size() > 1 && (sizes[0] == 0 || sizes[0] == -1);
  if (!keeps_batch || std::ranges::min(Ints(sizes.begin() + 1, sizes.end())) < 1)
    return Fact::tensor(node.output.dtype);
  return Fact::tensor(node.output.dtype,
                      Shape{Dim::unknown(), element_count(Ints(sizes.begin() + 1, sizes.end()))});
}

Fact slice_axis_expects(BackwardQuery& node) {
  return with_unknown_axis(node.output, node.attributes.integer("axis"));
}

Fact slice_channel_expects(BackwardQuery& node) {
  const int64_t axis = node.attributes.integer("axis", 1);
  const int64_t parts = node.attributes.positive("num_outputs");
  Fact input = node.output;
  if (node.attributes.flag("squeeze_axis") && axis < kMaxRank && (input.shape || axis > 0)) {
    // If the consumers tell less, assume the lowest rank that has this axis.
    if (input.rank() < axis) input.shape = unknown_shape(axis);
    const int64_t rank = *input.rank() + 1;
    if (axis < -rank) return Fact::tensor(input.dtype);
    input.shape->insert(input.shape->begin() + normalize_axis(axis, rank), Dim(1));
  }
  if (!has_axis(input, axis)) return with_rank_for_axis(input, axis);
  size_at(input, axis) *= parts;
  return input;
}

Fact swap_axis_expects(BackwardQuery& node) {
  const int64_t first = node.attributes.integer("dim1", 0);
  const int64_t second = node.attributes.integer("dim2", 0);
  Fact input = node.output;
  if (!has_axis(input, first) || !has_axis(input, second))
    return with_rank_for_axis(input, std::max(first, second));
  std::swap(size_at(input, first), size_at(input, second));
  return input;
}

Fact transpose_expects(BackwardQuery& node) {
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
