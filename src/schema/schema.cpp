#include "schema/schema.h"

#include <bit>

#include "base/text.h"

namespace nnferry {
namespace {

constexpr std::string_view kAttributeTypeNames[] = {
    "undefined", "float",   "int",    "string",        "tensor",         "graph",      "floats",     "ints",
    "strings",   "tensors", "graphs", "sparse_tensor", "sparse_tensors", "type_proto", "type_protos"};

const Parameter* parameter_at(const std::vector<Parameter>& parameters, size_t position) {
  if (position < parameters.size()) return &parameters[position];
  return !parameters.empty() && parameters.back().variadic ? &parameters.back() : nullptr;
}

}  // namespace

std::string_view name_of(AttributeType type) { return kAttributeTypeNames[static_cast<int>(type)]; }

std::optional<AttributeType> attribute_type_named(std::string_view name) {
  for (size_t code = 1; code < std::size(kAttributeTypeNames); ++code) {
    if (kAttributeTypeNames[code] == name) return static_cast<AttributeType>(code);
  }
  return std::nullopt;
}

bool TypeSet::allows(std::string_view container, DType element) const {
  for (const Group& group : groups) {
    if (group.container == container) return (group.elements >> static_cast<int>(element) & 1) != 0;
  }
  return false;
}

DType TypeSet::only_element() const {
  uint32_t elements = 0;
  for (const Group& group : groups) elements |= group.elements;
  return std::has_single_bit(elements) ? static_cast<DType>(std::countr_zero(elements)) : DType::kUnknown;
}

std::string TypeSet::text() const {
  std::vector<std::string> parts;
  for (const Group& group : groups) {
    std::vector<std::string> names;
    for (int code = 1; code < kDTypeCount; ++code) {
      const auto element = static_cast<DType>(code);
      if (allows(group.container, element)) names.emplace_back(name_of(element));
    }
    parts.push_back(only_tensors() ? join(names) : group.container + "(" + join(names) + ")");
  }
  return join(parts);
}

const Parameter* Schema::input(size_t position) const { return parameter_at(inputs, position); }

const Parameter* Schema::output(size_t position) const { return parameter_at(outputs, position); }

std::optional<int> Schema::input_position(std::string_view input_name) const {
  for (int position = 0; position < std::ssize(inputs); ++position) {
    if (inputs[position].name == input_name) return position;
  }
  return std::nullopt;
}

const AttributeSpec* Schema::attribute(std::string_view attribute_name) const {
  for (const AttributeSpec& spec : attributes) {
    if (spec.name == attribute_name) return &spec;
  }
  return nullptr;
}

}  // namespace nnferry
