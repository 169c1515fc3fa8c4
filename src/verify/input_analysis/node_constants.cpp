#include "verify/input_analysis/node_constants.h"

namespace nnferry {

std::vector<double> constant_numbers(const Value* value, int64_t most) {
  if (value == nullptr || !value->fact.constant) return {};
  const Tensor& constant = *value->fact.constant;
  const bool is_numeric = is_float(constant.dtype()) || is_integer(constant.dtype());
  return is_numeric && constant.size() <= most ? constant.as<double>().copy() : std::vector<double>{};
}

std::vector<double> attribute_numbers(const Node& node, std::string_view name) {
  const Attribute* attribute = node.attribute(name);
  if (attribute == nullptr) return {};
  std::vector<double> numbers(attribute->floats.begin(), attribute->floats.end());
  numbers.insert(numbers.end(), attribute->ints.begin(), attribute->ints.end());
  return numbers;
}

int64_t integer_attribute(const Node& node, std::string_view name, int64_t fallback) {
  const Attribute* attribute = node.attribute(name);
  return attribute != nullptr && !attribute->ints.empty() ? attribute->ints.front() : fallback;
}

std::optional<Dim> dim_along(const Value* value, int64_t axis) {
  if (value == nullptr || !value->fact.shape) return std::nullopt;
  const Shape& shape = *value->fact.shape;
  if (axis < 0) axis += std::ssize(shape);
  return axis >= 0 && axis < std::ssize(shape) ? std::optional(shape[axis]) : std::nullopt;
}

}  // namespace nnferry
