#pragma once

// Short runs of ONNX nodes, attributes and checks that several families need. None adds a node where it has
// nothing to do.

#include <string_view>
#include <vector>

#include "mxnet/to_onnx/mx_node.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {

inline Term shaped_input(Builder& b, MxNode& n, size_t position, const Shape& shape) {
  return {b, n.input(position, shape)};
}

// The value as an initializer if inference has computed it, so that the nodes behind it disappear.
Value* folded(Builder& b, Value* value);
// A vector in the element type of `like`.
Term numbers(Term like, const std::vector<double>& values);
// 0, 1, ... up to but not `count`, which is a vector of one size.
Term count_to(Term count, DType dtype);

// A float weight in the precision of the float data that it meets, as MXNet converts it on loading.
Value* in_precision_of(Builder& b, Value* weight, const Value* data);

Term with_axes_swapped(Term x, int64_t first, int64_t second);
// To two axes, keeping the first.
Value* flattened(Builder& b, Value* x);

// Reads `layout`: whether the channels come after the spatial axes.
bool has_channels_last(AttributeReader& attributes);
Value* to_channels_first(Builder& b, Value* x);
Value* to_channels_last(Builder& b, Value* x);

// Reads `kernel`, which has one to three sizes.
Ints read_kernel(AttributeReader& attributes);

// One that slides over two axes.
struct Window {
  Ints kernel;
  Ints stride;
  Ints dilate;
  Ints pad;

  static Window read(MxNode& n);
  int64_t span(int64_t axis) const {
    return checked_add(checked_multiply(dilate[axis], kernel[axis] - 1), 1);
  }
};

Ints joined(Ints front, const Ints& back);
// Those below `rank` that are not among `axes`, in order.
Ints other_axes(const Ints& axes, int64_t rank);

void require_rank(const Value* x, int64_t rank);
void require_least_rank(const Value* x, int64_t rank);
// Fails unless the input's `found` channels or features can be as many as the weights are made for.
void require_width(const Dim& found, const Dim& expected, std::string_view noun);

}  // namespace nnferry::mxnet
