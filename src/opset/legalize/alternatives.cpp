#include "opset/legalize/alternatives.h"

#include <algorithm>

#include "opset/forms/forms.h"
#include "opset/rules.h"

namespace nnferry::opset {

bool Alternative::is_for(const Node& node, target::Violation::Reason reason) const {
  if (node.schema == nullptr) return false;
  if (!operators.empty() && std::ranges::count(operators, node.op_type) == 0) return false;
  if (older_opset > 0 && (!node.schema->domain.empty() || node.schema->version <= older_opset)) return false;
  if (build == nullptr && older_opset == 0) return find_decomposition(*node.schema) != nullptr;
  if (!node.subgraphs().empty()) return false;
  return cures.empty() || reason == target::Violation::Reason::kPattern ||
         std::ranges::count(cures, reason) > 0;
}

std::span<const Alternative> alternatives() {
  using enum target::Violation::Reason;
  static const std::vector<std::string_view> reshapes = {"Flatten", "Reshape", "Squeeze", "Unsqueeze"};
  static const std::vector<std::string_view> logic = {
      "And", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Not", "Or", "Xor"};
  static const std::vector<std::string_view> ensembles = {"TreeEnsemble", "TreeEnsembleClassifier",
                                                          "TreeEnsembleRegressor"};
  static const std::vector<std::string_view> pools = {"AveragePool", "LpPool", "MaxPool"};
  static const std::vector<std::string_view> recurrent = {"GRU", "LSTM", "RNN"};
  static const std::vector<Alternative> table = {
      // Forms that add no work.
      {{}, folded},
      {{"Where"}, without_nan_guard},
      {{"Gather"}, gather_of_positions},
      {{"Gather"}, gather_as_slices},
      {{"Cast", "Expand", "Tile"}, unchanged_input},
      {{}, with_constant_operands, {kNotConstant}},
      {{}, without_defaults, {kPresent}},
      {{}, with_defaults, {kPresent}},
      {{"Gather"}, gather_from_longer_table, {kPattern}},
      {{}, with_plain_attributes, {kAttribute, kPresent}},
      {{"AveragePool"}, without_counted_padding, {kAttribute, kPresent}},
      {{"ConvTranspose"}, transposed_with_pads, {kAttribute, kPresent}},
      {{}, with_constant_last, {kNotConstant, kRank}},
      {{"Conv"}, with_uneven_padding_before, {kPattern}},
      {{"Mul"}, with_factor_last, {kPattern}},
      {{"MatMul"}, product_scaled_last, {kPattern}},
      {{"Div"}, division_as_product},
      {{"Max", "Min"}, extreme_as_clip},
      {{"HardSigmoid"}, hard_sigmoid_clipped_first},
      {{"Sqrt"}, root_as_power},
      {{"Floor"}, floor_by_ceiling},

      // The same operator on other types or shapes.
      {{}, exactly_in<DType::kInt32>, {kType}},
      {{}, exactly_in<DType::kInt64>, {kType}},
      {{}, exactly_in<DType::kFloat>, {kType}},
      {{}, with_two_spatial_axes, {kRank}},
      {{"Gather"}, gather_without_vectors, {kRank}},
      {{"MatMul"}, product_of_matrices, {kRank}},
      {{"MatMul"}, with_batch_as_rows, {kRank}},
      {{}, with_equal_ranks, {kRank}},
      {{}, regrouped<Grouping::kBehindBatch>, {kRank, kAttribute}},
      {{}, regrouped<Grouping::kFewest>, {kRank, kAttribute}},
      {{"Transpose"}, regrouped<Grouping::kStepsBehindBatch>, {kRank, kAttribute}},
      {{"Transpose"}, regrouped<Grouping::kSteps>, {kRank, kAttribute}},
      {reshapes, reshape_of_regrouped<Grouping::kBehindBatch>, {kRank}, true},
      {reshapes, reshape_of_regrouped<Grouping::kFewest>, {kRank}, true},
      {reshapes, reshape_of_regrouped<Grouping::kStepsBehindBatch>, {kRank}, true},
      {reshapes, reshape_of_regrouped<Grouping::kSteps>, {kRank}, true},
      {{}, reduction_keeping_axes, {kAttribute, kRank}},
      {{}, reduction_by_single_axes, {kAttribute, kRank}},
      {{"ArgMax", "ArgMin", "LogSoftmax", "Softmax", "TopK"}, along_last_axis, {kAttribute}},
      {{"MatMul"}, with_equal_batches, {kRank}},

      // The same operator, with other nodes that do the work of an attribute or an optional operand.
      {.cures = {kAttribute, kPresent}, .older_opset = 17},
      {.cures = {kAttribute, kPresent}, .older_opset = 13},
      {.operators = pools, .cures = {kAttribute, kPresent}, .older_opset = 9},
      {{"AveragePool", "Conv", "LpPool", "MaxPool"}, with_padding_before, {kAttribute}},
      {{"Conv", "ConvTranspose"}, with_dilated_weights, {kAttribute}},
      {recurrent, with_initial_state, {kPresent}},
      {recurrent, with_state_from_sequence, {kPresent}},
      {recurrent, by_forward_layers, {kAttribute, kPresent}},

      // Other operators.
      {{"Cast"}, cast_of_carried, {}, true},
      {{"Cast"}, cast_of_decomposed, {}, true},
      {{"Where"}, nan_guard_as_arithmetic},
      {{"Where"}, choice_of_finite_values},
      {{"Tile"}, tile_as_concat},
      {{"ScatterND"}, scatter_as_concat},
      {{"ReduceMean"}, mean_as_pooling},
      {ensembles, trees_without_indices},
      {{}, nullptr},
      {{"IsNaN"}, nan_by_equality},
      {{"Tanh"}, tanh_by_sigmoid},
      {{"AveragePool"}, pool_as_convolution},
      {{"MaxPool"}, max_pool_as_slices},
      {{"ConvTranspose"}, transposed_as_convolution},
      {{"Expand"}, expand_as_product},
      {{"ReduceSum"}, sum_by_mean},
      {{}, with_expanded_operands, {kRank}},
      {ensembles, trees_as_products},
      {{"MatMul"}, product_as_sum, {kPattern}},

      // Forms that may need an assumption.
      {{}, carried_in<DType::kInt32>, {kType}},
      {{}, carried_in<DType::kFloat>, {kType}},
      {logic, through_floats},
      {{"ArgMax", "ArgMin", "Mod", "TopK"}, through_floats},
      {{"Where"}, choice_by_limits},
      {{"Gather"}, gather_as_product},
      {{"GatherElements"}, gather_elements_as_sum},

      // The last resort against a fusion that a runtime gets wrong.
      {{}, with_swapped_operands, {kPattern}},
      {{}, followed_by_one, {kPattern}},
  };
  return table;
}

std::span<const Alternative> unblocking_forms() {
  static const std::vector<Alternative> table = {
      {{"Gather"}, gather_as_slices},
      {{"ScatterND"}, scatter_as_concat},
      {{"TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor"}, trees_as_products},
      {{"GatherElements", "GatherND", "GridSample", "OneHot", "ScatterElements"}, nullptr},
  };
  return table;
}

}  // namespace nnferry::opset
