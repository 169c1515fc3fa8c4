#include "schema/signature_row.h"

#include <map>
#include <utility>

#include "base/text.h"

namespace nnferry {
namespace {

using TypeVariables = std::map<std::string_view, TypeSet>;

// The text before and after the first `separator`.
std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator) {
  const size_t position = text.find(separator);
  if (position == std::string_view::npos) return {text, {}};
  return {text.substr(0, position), text.substr(position + 1)};
}

bool take_suffix(std::string_view& text, char suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(1);
  return true;
}

TypeSet parse_type_set(std::string_view text) {
  TypeSet set;
  for (const std::string_view group : split(text, '+')) {
    auto [container, elements] = cut(group, '(');
    take_suffix(elements, ')');
    uint32_t bits = 0;
    for (const std::string_view name : split(elements, ',')) {
      bits |= 1U << static_cast<int>(dtype_named(name).value());
    }
    set.groups.push_back({std::string(container), bits});
  }
  return set;
}

Parameter parse_parameter(std::string_view text, const TypeVariables& variables) {
  auto [name, type] = cut(text, ':');
  Parameter parameter;
  parameter.mixed_types = take_suffix(name, '~');
  const bool any_number = take_suffix(name, '*');
  parameter.variadic = any_number || take_suffix(name, '+');
  parameter.optional = any_number || take_suffix(name, '?');
  parameter.name = name;
  if (const auto variable = variables.find(type); variable != variables.end()) {
    parameter.type_variable = type;
    parameter.types = variable->second;
  } else {
    parameter.types = parse_type_set(type);
  }
  return parameter;
}

AttributeSpec parse_attribute(std::string_view text) {
  auto [name, rest] = cut(text, ':');
  const auto [type, defaults] = cut(rest, '=');
  AttributeSpec spec;
  spec.required = !take_suffix(name, '?');
  spec.name = name;
  spec.type = attribute_type_named(type).value();
  for (const std::string_view item : split(defaults, ',')) {
    if (type.starts_with("int")) spec.default_ints.push_back(parse_integer(item).value());
    if (type.starts_with("float"))
      spec.default_floats.push_back(static_cast<float>(parse_real(item).value()));
    if (type.starts_with("string")) spec.default_strings.emplace_back(item);
  }
  return spec;
}

}  // namespace

Schema parse_signature(const SignatureRow& row) {
  TypeVariables variables;
  for (const std::string_view text : split(row.type_variables, ' ')) {
    const auto [name, types] = cut(text, '=');
    variables[name] = parse_type_set(types);
  }
  Schema schema = {std::string(row.domain), std::string(row.name), row.version, row.status};
  for (const auto text : split(row.inputs, ' ')) schema.inputs.push_back(parse_parameter(text, variables));
  for (const auto text : split(row.outputs, ' ')) schema.outputs.push_back(parse_parameter(text, variables));
  for (const auto text : split(row.attributes, ' ')) schema.attributes.push_back(parse_attribute(text));
  return schema;
}

}  // namespace nnferry
