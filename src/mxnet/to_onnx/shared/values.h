#pragma once

// Inputs and constants that several families of translations need.

#include <vector>

#include "mxnet/to_onnx/mx_node.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {

inline Term shaped_input(Builder& b, MxNode& n, size_t position, const Shape& shape) {
  return {b, n.input(position, shape)};
}

// If inference has computed the value, returns it as an initializer, so that the nodes that produce it
// disappear.
Value* folded(Builder& b, Value* value);
// A vector in the element type of `like`.
Term numbers(Term like, const std::vector<double>& values);
// 0, 1, ..., count - 1, where `count` is a vector of one element.
Term count_to(Term count, DType dtype);

// Casts a float weight to the float type of the data, as MXNet does when it loads a checkpoint.
Value* in_precision_of(Builder& b, Value* weight, const Value* data);

}  // namespace nnferry::mxnet
