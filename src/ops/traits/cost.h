#pragma once

// An operator's CostRule counts the multiply-adds of its dense products, from the facts of the node's inputs
// and outputs. Masks and zeros save nothing. A rule throws NotKnown for an unknown rank, and fails on shapes
// that do not fit. Here are the rules and helpers that several families share.

#include "ops/core/operands.h"

namespace nnferry {

// Of the first output.
inline const Shape& result_shape(const Operands& op) {
  if (!op.wants(0) || !op.node().output()->fact.shape) throw NotKnown{};
  return *op.node().output()->fact.shape;
}

inline Dim size_at(const Shape& shape, int64_t axis) {
  return shape[normalize_axis(axis, std::ssize(shape))];
}
inline Dim count_without_first(const Shape& shape) { return product(part_of(shape, 1, std::ssize(shape))); }
inline Dim count_without_last(const Shape& shape) {
  return product(part_of(shape, 0, std::ssize(shape) - 1));
}

// Each output element takes one filter of the weights, which are input `kWeights`.
template <size_t kWeights>
Dim convolution_cost(const Operands& op) {
  return product(result_shape(op)) * count_without_first(op.shape(kWeights));
}

inline Dim matmul_cost(const Operands& op) { return product(result_shape(op)) * size_at(op.shape(0), -1); }

// Whatever is transposed, each element of the first input adds to one row of the output.
inline Dim gemm_cost(const Operands& op) { return product(op.shape(0)) * size_at(result_shape(op), -1); }

}  // namespace nnferry
