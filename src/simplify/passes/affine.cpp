#include "simplify/passes/affine.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "simplify/edit.h"

namespace nnferry::simplify {
namespace {

// In a narrower type, merged constants would round too coarsely.
bool is_precise(const Value* value) {
  return value != nullptr && (value->fact.dtype == DType::kFloat || value->fact.dtype == DType::kDouble);
}

bool all_finite(std::span<const double> numbers) {
  return std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
}

bool normalizes_by_constants(const Node& node) {
  if (!node.is("BatchNormalization") || node.schema->version < 7 || node.outputs().size() != 1) return false;
  const NodeOperands op(node);
  if (op.flag("training_mode") || !op.flag("spatial", true)) return false;
  return is_precise(node.input(0)) && node.inputs().size() == 5 &&
         std::ranges::all_of(node.inputs().subspan(1), stored_tensor);
}

std::optional<Affine> read_batch_normalization(const Node& node, int64_t count) {
  const std::optional<Statistics> statistics = read_statistics(node, count);
  if (!statistics || !statistics->can_multiply_first()) return std::nullopt;
  const Affine affine{statistics->factors(), statistics->terms(), true};
  return all_finite(affine.scale) && all_finite(affine.shift) ? std::optional(affine) : std::nullopt;
}

}  // namespace

const Tensor* stored_tensor(const Value* value) {
  if (value == nullptr || !value->fact.constant) return nullptr;
  return value->producer() == nullptr || value->producer()->is("Constant") ? &*value->fact.constant : nullptr;
}

bool reads_dequantized(const Node& node) {
  return std::ranges::any_of(node.inputs(), [](const Value* input) {
    return input != nullptr && input->producer() != nullptr &&
           input->producer()->op_type == "DequantizeLinear";
  });
}

int64_t growth_of_copy(const Value* value) {
  const Tensor& tensor = *value->fact.constant;
  return value->uses().size() > 1 || value->is_output() ? raw_size(tensor.dtype(), tensor.size()) : 0;
}

std::optional<ConstantStep> read_constant_step(const Node& node) {
  const bool commutes = node.is("Add") || node.is("Mul");
  if (!commutes && !node.is("Sub") && !node.is("Div")) return std::nullopt;
  if (node.schema->version < 7) return std::nullopt;  // it broadcasts by other rules
  const size_t side = commutes && stored_tensor(node.input(0)) != nullptr ? 0 : 1;
  Value* input = node.input(1 - side);
  const Tensor* constant = stored_tensor(node.input(side));
  if (constant == nullptr || !is_precise(input) || stored_tensor(input) != nullptr) return std::nullopt;

  ConstantStep step{input, node.input(side), node.is("Mul") || node.is("Div"), constant->as<double>().copy()};
  if (!commutes) {
    for (double& number : step.numbers) number = step.multiplies ? 1 / number : -number;
  }
  if (!step.multiplies && !can_merge_terms(step.numbers)) return std::nullopt;
  return all_finite(step.numbers) ? std::optional(std::move(step)) : std::nullopt;
}

bool Affine::scales() const {
  return std::ranges::any_of(scale, [](double factor) { return factor != 1; });
}

bool Affine::shifts() const {
  return std::ranges::any_of(shift, [](double term) { return term != 0; });
}

bool Affine::can_follow(std::span<const double> offsets, const Value* result) const {
  return can_merge_step(offsets, {scale, shift, normalizes}, result->fact.dtype, exposure_of(result));
}

Value* affine_input(const Node& node) {
  if (normalizes_by_constants(node)) return node.input(0);
  const std::optional<ConstantStep> step = read_constant_step(node);
  return step ? step->input : nullptr;
}

std::optional<Affine> read_affine(const Node& node, int64_t axis, int64_t count) {
  if (normalizes_by_constants(node)) return axis == 1 ? read_batch_normalization(node, count) : std::nullopt;
  std::optional<ConstantStep> step = read_constant_step(node);
  if (!step) return std::nullopt;
  const Tensor& constant = *stored_tensor(step->constant);
  const int64_t missing_axes = Builder::rank(step->input) - constant.rank();
  if (missing_axes < 0) return std::nullopt;
  if (constant.size() == 1) {
    step->numbers = std::vector<double>(count, step->numbers[0]);
  } else if (axis < missing_axes || constant.dim(axis - missing_axes) != count || constant.size() != count ||
             Builder::dim(step->input, axis) != Dim(count)) {
    return std::nullopt;
  }
  if (step->multiplies) return Affine{step->numbers, std::vector<double>(count, 0)};
  return Affine{std::vector<double>(count, 1), step->numbers};
}

std::optional<Statistics> read_statistics(const Node& norm, int64_t count) {
  const auto scale = stored_row(norm.input(1), count), bias = stored_row(norm.input(2), count);
  const auto mean = stored_row(norm.input(3), count), variance = stored_row(norm.input(4), count);
  if (!scale || !bias || !mean || !variance) return std::nullopt;
  return Statistics{*scale, *bias, *mean, *variance, NodeOperands(norm).real("epsilon")};
}

std::optional<std::vector<double>> stored_row(const Value* value, int64_t count) {
  if (value == nullptr) return std::vector<double>(count, 0);
  const Tensor* tensor = stored_tensor(value);
  if (tensor == nullptr) return std::nullopt;
  if (tensor->size() == 1) return std::vector<double>(count, tensor->item<double>());
  if (tensor->size() != count || tensor->dim(-1) != count) return std::nullopt;
  return tensor->as<double>().copy();
}

Tensor finite_tensor(DType dtype, Ints shape, std::vector<double> numbers) {
  Tensor tensor = Tensor::of(std::move(shape), std::move(numbers)).cast(dtype);
  require(all_finite(tensor.as<double>()), "a merged constant would not be finite");
  return tensor;
}

}  // namespace nnferry::simplify
