#pragma once

// The attributes of convolution and pooling windows.

#include "mxnet/to_onnx/mx_node.h"

namespace nnferry::mxnet {

// Reads `kernel`, which has one to three sizes.
Ints read_kernel(AttributeReader& attributes);

// The attributes of a 2-D sliding window.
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

}  // namespace nnferry::mxnet
