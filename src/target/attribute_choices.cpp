#include "target/attribute_choices.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace nnferry::target {
namespace {

std::optional<AttributeValue> value_from_lists(AttributeType type, const Ints& ints,
                                               const std::vector<float>& floats,
                                               const std::vector<std::string>& strings) {
  std::vector<double> numbers(ints.begin(), ints.end());
  numbers.insert(numbers.end(), floats.begin(), floats.end());
  if (numbers.empty() && strings.empty()) return std::nullopt;
  if (type == AttributeType::kInt || type == AttributeType::kFloat) return numbers.front();
  if (type == AttributeType::kString) return strings.front();
  if (type == AttributeType::kStrings) return strings;
  return numbers;
}

// Attributes are float32, and a profile's 0.1 is read as a double.
bool is_same_number(double a, double b) { return static_cast<float>(a) == static_cast<float>(b); }

bool is_same_value(const AttributeValue& a, const AttributeValue& b) {
  if (a.index() != b.index()) return false;
  if (const auto* number = std::get_if<double>(&a)) return is_same_number(*number, std::get<double>(b));
  if (const auto* numbers = std::get_if<std::vector<double>>(&a))
    return std::ranges::equal(*numbers, std::get<std::vector<double>>(b), is_same_number);
  return a == b;
}

// Empty for a single value.
std::vector<AttributeValue> elements_of(const AttributeValue& value) {
  if (const auto* numbers = std::get_if<std::vector<double>>(&value))
    return {numbers->begin(), numbers->end()};
  if (const auto* strings = std::get_if<std::vector<std::string>>(&value))
    return {strings->begin(), strings->end()};
  return {};
}

}  // namespace

std::optional<AttributeValue> attribute_value(const Node& node, const std::string& name) {
  if (const Attribute* given = node.attribute(name))
    return value_from_lists(given->type, given->ints, given->floats, given->strings);
  const AttributeSpec* spec = node.schema != nullptr ? node.schema->attribute(name) : nullptr;
  if (spec == nullptr) return std::nullopt;
  return value_from_lists(spec->type, spec->default_ints, spec->default_floats, spec->default_strings);
}

std::optional<Attribute> stated_default(const AttributeSpec& spec) {
  if (spec.type == AttributeType::kInt && !spec.default_ints.empty())
    return Attribute(spec.name, spec.default_ints.front());
  if (spec.type == AttributeType::kFloat && !spec.default_floats.empty())
    return Attribute(spec.name, spec.default_floats.front());
  if (spec.type == AttributeType::kString && !spec.default_strings.empty())
    return Attribute(spec.name, spec.default_strings.front());
  return std::nullopt;
}

bool is_among_choices(const AttributeValue& value, std::span<const AttributeValue> choices) {
  const auto is_listed = [&](const AttributeValue& wanted) {
    return std::ranges::any_of(choices, [&](const auto& choice) { return is_same_value(wanted, choice); });
  };
  const std::vector<AttributeValue> elements = elements_of(value);
  return is_listed(value) || (!elements.empty() && std::ranges::all_of(elements, is_listed));
}

std::string to_string(const AttributeValue& value) {
  if (const auto* number = std::get_if<double>(&value)) return fmt::format("{}", static_cast<float>(*number));
  if (const auto* text = std::get_if<std::string>(&value)) return quote(*text);
  std::vector<std::string> parts;
  for (const AttributeValue& element : elements_of(value)) parts.push_back(to_string(element));
  return "[" + join(parts, ",") + "]";
}

}  // namespace nnferry::target
