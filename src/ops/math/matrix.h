#pragma once

#include "ops/core/eval.h"
#include "ops/core/infer.h"

namespace nnferry {

// NumPy's matmul: leading axes broadcast, and a vector operand loses its axis. Fails if the shapes do not
// fit.
Shape matrix_product_shape(const Shape& a, const Shape& b);
// The result is left in the type that `with_product_type` picks for `a`.
Tensor matrix_product(const Tensor& a, const Tensor& b);

// Y = alpha * A' * B' + beta * C
struct Gemm {
  double alpha;
  double beta;
  bool transpose_a;
  bool transpose_b;
  bool broadcasts_c;  // before version 7, only if the attribute `broadcast` is set
  bool any_rank_a;    // from version 29 on

  static Gemm read(const Operands& op);
  void infer(Infer& c) const;
  void eval(Eval& c) const;
};

}  // namespace nnferry
