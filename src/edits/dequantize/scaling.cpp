#include "edits/dequantize/scaling.h"

#include <algorithm>
#include <functional>

#include "ops/tensor/movement.h"

namespace nnferry::edits {
namespace {

std::optional<Tensor> parameter_or(const Value* value, float absent) {
  if (value == nullptr) return Tensor::scalar(absent);
  const std::optional<Tensor> constant = constant_factor(value);
  return constant ? std::optional(constant->cast(DType::kFloat)) : std::nullopt;
}

Tensor repeated_for_blocks(const Tensor& parameter, int64_t axis, int64_t size, int64_t block_size) {
  if (parameter.size() == 1) return parameter;
  Ints blocks(size);
  for (int64_t index = 0; index < size; ++index) blocks[index] = index / block_size;
  return take_along(parameter, axis, blocks);
}

}  // namespace

int64_t integer_attribute(const Node& node, std::string_view name, int64_t otherwise) {
  const Attribute* attribute = node.attribute(name);
  return attribute != nullptr ? attribute->ints.at(0) : otherwise;
}

std::optional<Tensor> constant_factor(const Value* value) {
  const Node* producer = value->producer();
  if (value->fact.constant || producer == nullptr || !producer->is("Mul")) return value->fact.constant;
  const std::optional<Tensor>& a = producer->input(0)->fact.constant;
  const std::optional<Tensor>& b = producer->input(1)->fact.constant;
  return a && b && (a->size() == 1 || b->size() == 1) ? std::optional(times(*a, *b)) : std::nullopt;
}

Tensor along_axis(const Tensor& parameter, int64_t axes) {
  if (parameter.size() == 1) return parameter.reshaped({});
  if (parameter.rank() > 1) return parameter;
  Ints shape(std::max<int64_t>(axes, 1), 1);
  shape.front() = parameter.size();
  return parameter.reshaped(shape);
}

std::optional<Scaling> scaling_from(const Value* scale, const Value* zero_point, int64_t axes) {
  const std::optional<Tensor> factor = parameter_or(scale, 1);
  const std::optional<Tensor> offset = parameter_or(zero_point, 0);
  if (!factor || !offset) return std::nullopt;
  return Scaling{along_axis(*factor, axes), along_axis(*offset, axes)};
}

std::optional<Scaling> scaling_of(const Node& node) {
  const std::optional<Scaling> plain = scaling_from(node.input(1), node.input(2), 1);
  if (!plain || is_per_tensor(*plain)) return plain;
  const std::optional<Shape>& shape = node.input(0)->fact.shape;
  if (!shape) return std::nullopt;
  const int64_t axis = normalize_axis(integer_attribute(node, "axis", 1), std::ssize(*shape));
  const int64_t block_size = integer_attribute(node, "block_size", 0);
  if (block_size == 0) return scaling_from(node.input(1), node.input(2), std::ssize(*shape) - axis);
  const std::optional<int64_t> size = (*shape)[axis].constant();
  if (!size) return std::nullopt;
  return Scaling{repeated_for_blocks(plain->scale, axis, *size, block_size),
                 repeated_for_blocks(plain->zero_point, axis, *size, block_size)};
}

bool is_per_tensor(const Scaling& scaling) {
  return scaling.scale.size() == 1 && scaling.zero_point.size() == 1;
}

bool is_same_scaling(const Scaling& a, const Scaling& b) {
  return identical(a.scale, b.scale) && identical(a.zero_point, b.zero_point);
}

bool is_all(const Tensor& tensor, float number) {
  return std::ranges::count(tensor.as<float>(), number) == tensor.size();
}

Tensor times(const Tensor& a, const Tensor& b) {
  return a.size() >= b.size() ? combine(a, b, std::multiplies()) : combine(b, a, std::multiplies());
}

}  // namespace nnferry::edits
