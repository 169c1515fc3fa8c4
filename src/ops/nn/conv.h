#pragma once

#include "ops/core/eval.h"
#include "ops/core/infer.h"
#include "ops/nn/window.h"

namespace nnferry {

struct Conv {
  Window window;
  int64_t groups;

  static Conv read(const Operands& op) { return read_with_weights_at(op, 1); }
  // For every operator that has Conv's attributes.
  static Conv read_with_weights_at(const Operands& op, size_t weights);

  // Checks the inputs at these positions against each other. The bias may be absent.
  Shape output_shape(const Operands& op, size_t x, size_t weights, size_t bias) const;

  void infer(Infer& c) const { c.set_shape(0, output_shape(c, 0, 1, 2)); }
  void eval(Eval& c) const;
};

// The gradient of the convolution `forward` with respect to its input.
struct ConvTranspose {
  Conv forward;
  Ints output_padding;
  Ints output_sizes;  // the spatial sizes of `output_shape`; empty if the node omits it

  static ConvTranspose read(const Operands& op);

  Dim uncropped_size(int64_t axis, const Dim& input) const;
  Dim output_size(int64_t axis, const Dim& input) const;
  // The forward window, which slides over this operator's output.
  WindowAxis forward_axis(int64_t axis, int64_t input, int64_t output) const;

  void infer(Infer& c) const;
  void eval(Eval& c) const;
};

}  // namespace nnferry
