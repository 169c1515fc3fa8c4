#pragma once

#include <optional>
#include <variant>

#include "engine/bind/stage_builder.h"
#include "engine/lowering/channel_affine.h"
#include "engine/lowering/weights/matrix_weights.h"
#include "kernels/compact/compact_matrix.h"
#include "kernels/conv/convolution.h"

namespace nnferry::engine {

// Constant weights of a matrix product, in the smallest format that the session's precision allows. They are
// packed when a step first needs them.
class PackedMatrix {
 public:
  // `affine` follows the product, and has a scale and a shift for each filter.
  PackedMatrix(const MatrixWeights& weights, const FilterAffine& affine, const Constants& constants);

  // The step that multiplies a dense matrix of `rows` rows by the weights.
  runtime::Step step(StageBuilder& stage, int64_t rows, runtime::Slot input, runtime::Slot output) const;
  // A lowering's `bind`, for a result that is `x` times the weights.
  Bind times(const Value* x) const;

 private:
  struct Paired {
    kernels::Convolution product;
    LazyWeights packed;
    int64_t least_rows;
  };

  void pack_compact(const MatrixWeights& weights, kernels::WeightFormat format, const FilterAffine& affine,
                    WeightStore& store);

  int64_t channels_;
  bool in_bfloat16_;
  std::variant<kernels::Convolution, kernels::CompactLayout> form_;
  LazyWeights packed_;
  std::optional<Paired> paired_;  // taken instead, from its least number of rows on
  Weights scale_;                 // null if it is in the weights, or all ones
  Weights shift_;                 // null if it is all zeros
};

Weights pack_in_pairs(const kernels::PackedLayout& layout, const kernels::WeightSource& source,
                      WeightPool& pool);

// For a node whose result is its first input times the weights. The affine nodes after it are folded in.
Lowering lower_product(const Node& node, const MatrixWeights& weights, FilterAffine affine,
                       const Context& context);

}  // namespace nnferry::engine
