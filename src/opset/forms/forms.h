#pragma once

// Other forms of a node, for targets with a profile. legalize/alternatives.cpp gives their order. Unlike a
// decomposition, a form gets the node at the target's opset. It calls `unsupported` if it does not apply.

#include <algorithm>

#include "opset/rewrite.h"
#include "rewrite/attribute_lists.h"

namespace nnferry::opset {

// Refuses the form unless the condition holds. No user sees this refusal.
inline void only_if(bool applies) {
  if (!applies) unsupported("the form does not apply");
}

inline Values inputs_of(const Node& node) { return {node.inputs().begin(), node.inputs().end()}; }

inline size_t position_in_producer(const Value* value) {
  const auto outputs = value->producer()->outputs();
  return std::ranges::find(outputs, value) - outputs.begin();
}

// operands.cpp: the same operator, with its operands stated differently.
bool folds_without_growth(const Node& node);
Values folded(Rewrite& r);
Values unchanged_input(Rewrite& r);
Values with_constant_operands(Rewrite& r);
Values without_defaults(Rewrite& r);
Values with_defaults(Rewrite& r);
Values with_plain_attributes(Rewrite& r);
Values with_constant_last(Rewrite& r);
Values with_swapped_operands(Rewrite& r);
Values with_equal_ranks(Rewrite& r);
Values with_expanded_operands(Rewrite& r);

// formulas.cpp: arithmetic and reductions by their relatives.
Values with_factor_last(Rewrite& r);
Values product_scaled_last(Rewrite& r);
Values followed_by_one(Rewrite& r);
Values division_as_product(Rewrite& r);
Values extreme_as_clip(Rewrite& r);
Values hard_sigmoid_clipped_first(Rewrite& r);
Values root_as_power(Rewrite& r);
Values floor_by_ceiling(Rewrite& r);
Values tanh_by_sigmoid(Rewrite& r);
Values nan_by_equality(Rewrite& r);
Values reduction_keeping_axes(Rewrite& r);
Values reduction_by_single_axes(Rewrite& r);
Values mean_as_pooling(Rewrite& r);
Values sum_by_mean(Rewrite& r);

// element_types.cpp: values of a type that the profile lacks, carried by one that it has.
Values carried_in(Rewrite& r, DType carrier);
Values through_floats(Rewrite& r);
Values cast_of_carried(Rewrite& r);
Values cast_of_decomposed(Rewrite& r);

template <DType kCarrier>
Values carried_in(Rewrite& r) {
  return carried_in(r, kCarrier);
}

template <DType kCarrier>
Values exactly_in(Rewrite& r) {
  Values outputs = carried_in(r, kCarrier);
  only_if(r.assumptions().empty());
  return outputs;
}

// choices.cpp: Where without bools.
bool is_nan_guard(const Node& node);  // Where(IsNaN(softmax), 0, softmax)
Values without_nan_guard(Rewrite& r);
Values nan_guard_as_arithmetic(Rewrite& r);
Values choice_of_finite_values(Rewrite& r);
Values choice_by_limits(Rewrite& r);

// ranks.cpp: the same operator on reshaped tensors.
enum class Grouping {
  kFewest,
  kBehindBatch,  // behind a first axis of size 1, for runtimes that take that axis for the batch
  kSteps,        // as several Transposes of three axes
  kStepsBehindBatch,
};
Values regrouped(Rewrite& r, Grouping grouping);
Values reshape_of_regrouped(Rewrite& r, Grouping grouping);
Values with_two_spatial_axes(Rewrite& r);
Values along_last_axis(Rewrite& r);

template <Grouping kGrouping>
Values regrouped(Rewrite& r) {
  return regrouped(r, kGrouping);
}

template <Grouping kGrouping>
Values reshape_of_regrouped(Rewrite& r) {
  return reshape_of_regrouped(r, kGrouping);
}

// lookups.cpp: gathering and repeating without indices.
Values gather_of_positions(Rewrite& r);
Values gather_as_slices(Rewrite& r);
Values gather_without_vectors(Rewrite& r);
Values gather_from_longer_table(Rewrite& r);
Values gather_as_product(Rewrite& r);
Values gather_elements_as_sum(Rewrite& r);
Values tile_as_concat(Rewrite& r);
Values expand_as_product(Rewrite& r);

// scatter.cpp
Values scatter_as_concat(Rewrite& r);

// windows.cpp: pooling and convolution with plainer attributes, or by other operators.
Values without_counted_padding(Rewrite& r);
Values with_padding_before(Rewrite& r);
Values with_uneven_padding_before(Rewrite& r);
Values pool_as_convolution(Rewrite& r);
Values max_pool_as_slices(Rewrite& r);
Values with_dilated_weights(Rewrite& r);
Values transposed_with_pads(Rewrite& r);
Values transposed_as_convolution(Rewrite& r);

// products.cpp: MatMul without vectors or broadcasting.
Values product_of_matrices(Rewrite& r);
Values with_batch_as_rows(Rewrite& r);
Values with_equal_batches(Rewrite& r);
Values product_as_sum(Rewrite& r);

// recurrent.cpp: RNN, GRU and LSTM restated without unrolling them.
Values with_initial_state(Rewrite& r);
Values with_state_from_sequence(Rewrite& r);
Values by_forward_layers(Rewrite& r);

// decompose/ml/trees.cpp
Values trees_as_products(Rewrite& r);
Values trees_without_indices(Rewrite& r);  // the same, if the profile lacks what a walk needs

}  // namespace nnferry::opset
