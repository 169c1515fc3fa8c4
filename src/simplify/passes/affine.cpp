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
  return node.is("BatchNormalization") && node.schema->version >= 7 && node.outputs().size() == 1 &&
         is_precise(node.input(0)) && read_statistics(node, stored_constant);
}

// `count` numbers, from as many, from one for all, or from none.
std::vector<double> per_channel(std::vector<double> numbers, int64_t count, double neutral) {
  numbers.resize(count, numbers.empty() ? neutral : numbers.front());
  return numbers;
}

}  // namespace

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

std::optional<ConstantStep> mergeable_step(const Node& node) {
  std::optional<ConstantStep> step = read_constant_step(node, stored_constant);
  if (!step || step->negates_input || !is_precise(step->input) || stored_constant(step->input) != nullptr ||
      !all_finite(step->numbers))
    return std::nullopt;
  return step;
}

bool Affine::scales() const {
  return std::ranges::any_of(scale, [](double factor) { return factor != 1; });
}

bool Affine::shifts() const {
  return std::ranges::any_of(shift, [](double term) { return term != 0; });
}

bool Affine::can_follow(std::span<const double> offsets, const Value* result) const {
  return can_merge_step(offsets, {scale, shift, normalizes}, result->fact.dtype, sensitivity_of(result));
}

Value* affine_input(const Node& node) {
  if (normalizes_by_constants(node)) return node.input(0);
  const std::optional<ConstantStep> step = mergeable_step(node);
  return step ? step->input : nullptr;
}

std::optional<Affine> read_affine(const Node& node, int64_t axis, int64_t count) {
  if (affine_input(node) == nullptr) return std::nullopt;
  const std::optional<ChannelAffine> found = read_channel_affine(node, stored_constant);
  if (!found || !all_finite(found->scale) || !all_finite(found->shift)) return std::nullopt;
  const ChannelPlacement& placement = found->placement;
  if (found->normalizes) {
    if (placement.axis != axis || placement.count != count) return std::nullopt;
  } else if (!placement.fits(Builder::rank(found->input), axis, count) ||
             (placement.axis && Builder::dim(found->input, axis) != Dim(count))) {
    return std::nullopt;
  }
  return Affine{per_channel(found->scale, count, 1), per_channel(found->shift, count, 0), found->normalizes};
}

std::optional<std::vector<double>> stored_row(const Value* value, int64_t count) {
  if (value == nullptr) return std::vector<double>(count, 0);
  const Tensor* tensor = stored_constant(value);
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
