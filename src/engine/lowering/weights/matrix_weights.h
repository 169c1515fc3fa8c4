#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "engine/compile/constants.h"
#include "kernels/compact/stored_matrix.h"
#include "kernels/gemm/packing.h"

namespace nnferry::engine {

// The constant weights of a matrix product, as the model stores them.
struct MatrixWeights {
  int64_t filters;
  int64_t channels;
  std::variant<kernels::WeightSource, kernels::StoredMatrix> stored;
  std::vector<const Value*> sources;
  // They own what `stored` points to: the values, and then any scales and zero points.
  std::vector<Tensor> tensors;
  bool may_round_input = false;  // to int8, in blocks

  // For a float matrix. It looks through the Transpose, Cast and DequantizeLinear that make it.
  static std::optional<MatrixWeights> find(const Value* matrix, bool filters_first,
                                           const Constants& constants);

  // Keeps the tensor, and describes its elements.
  kernels::StoredArray hold(const Tensor& tensor, int64_t filter_stride, int64_t channel_stride);
};

// Sums of quantized numbers often lie exactly between two quantized values. For such weights, a method that
// adds rounding errors of its own would decide how the next QuantizeLinear rounds.
bool is_dequantized(const Value& weights);

// Whether blocks of this size can be packed: whole words, unless a filter has only one.
bool is_packable_block(int64_t block_size, int64_t channels, int64_t bits);

}  // namespace nnferry::engine
