#pragma once

#include "ops/eval.h"
#include "ops/infer.h"
#include "ops/window.h"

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

}  // namespace nnferry
