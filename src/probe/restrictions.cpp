#include "probe/restrictions.h"

#include <algorithm>
#include <set>

#include "probe/operands.h"
#include "target/attribute_choices.h"
#include "target/legality.h"

namespace nnferry::probe {
namespace {

using target::AttributeValue;
using target::Form;

// A form lists under the empty name the types of all operands that share the main one's.
std::string type_key(const Node& node, const Operand& operand) {
  const Parameter& main = target::main_parameter(*node.schema);
  const bool shares_type =
      !main.type_variable.empty() && main.type_variable == operand.parameter->type_variable;
  return operand.parameter == &main || shares_type ? "" : operand.name();
}

// Of the operands with that name, or of all for the empty name.
std::optional<int64_t> highest_rank(const Node& node, const std::string& name) {
  std::optional<int64_t> highest;
  for (const Operand& operand : operands_of(node)) {
    if (name.empty() || operand.name() == name) highest = std::max(highest, operand.value->fact.rank());
  }
  return highest;
}

class Narrowing {
 public:
  Narrowing(const Form& form, const Node& failed, std::span<const Node* const> passed)
      : form_(form), failed_(failed), passed_(passed) {}

  void by_types() {
    for (const Operand& operand : operands_of(failed_)) {
      const std::string key = type_key(failed_, operand);
      std::set<DType> types;
      for (const Node* node : passed_) {
        for (const Operand& other : operands_of(*node)) {
          if (type_key(*node, other) == key) types.insert(other.dtype());
        }
      }
      if (!types.empty()) next().types[key].assign(types.begin(), types.end());
    }
  }

  void by_operands() {
    for (const Operand& operand : operands_of(failed_)) {
      if (operand.parameter->optional) next().absent.push_back(operand.name());
      if (operand.is_input) next().constant.push_back(operand.name());
    }
  }

  // Only a choice among words, or an attribute that works with one value alone, can be listed in full.
  void by_attribute_values(bool of_lists) {
    for (const AttributeSpec& attribute : failed_.schema->attributes) {
      if ((attribute.type == AttributeType::kInts) != of_lists || attribute.name == "equation") continue;
      const std::vector<AttributeValue> values = passed_values(attribute.name);
      if (values.size() == 1 || (!values.empty() && attribute.type == AttributeType::kString))
        next().attributes[attribute.name] = values;
    }
  }

  void by_stated_attributes() {
    for (const Attribute& attribute : failed_.attributes()) next().absent.push_back(attribute.name);
  }

  // Such as a Pad that crops, or a Slice that steps backwards or skips elements.
  void by_values() {
    for (const Operand& operand : operands_of(failed_)) {
      if (!operand.is_input || operand.dtype() != DType::kInt64) continue;
      next().values[operand.name()] = {};
      if (operand.name() == "steps") next().values[operand.name()] = {1, 1};
    }
  }

  void by_missing_parts() {
    for (const AttributeSpec& attribute : failed_.schema->attributes)
      next().present.push_back(attribute.name);
    for (const Parameter& input : failed_.schema->inputs) next().present.push_back(input.name);
  }

  void by_rank(const std::string& name) {
    const std::optional<int64_t> rank = highest_rank(failed_, name);
    if (!rank) return;
    next().ranks[name].last = static_cast<int>(*rank) - 1;
    next().ranks[name].first = static_cast<int>(*rank) + 1;
  }

  std::vector<Form> forms;

 private:
  Form& next() { return forms.emplace_back(form_); }

  // A list of numbers counts by its elements.
  std::vector<AttributeValue> passed_values(const std::string& name) const {
    std::set<AttributeValue> values;
    for (const Node* node : passed_) {
      const std::optional<AttributeValue> value = target::attribute_value(*node, name);
      if (!value) continue;
      if (const auto* numbers = std::get_if<std::vector<double>>(&*value)) {
        values.insert(numbers->begin(), numbers->end());
      } else {
        values.insert(*value);
      }
    }
    return {values.begin(), values.end()};
  }

  const Form& form_;
  const Node& failed_;
  std::span<const Node* const> passed_;
};

}  // namespace

std::vector<Form> narrower_forms(const Form& form, const Node& failed, std::span<const Node* const> passed) {
  Narrowing narrowing(form, failed, passed);
  narrowing.by_types();
  narrowing.by_operands();
  narrowing.by_attribute_values(false);
  // Another rank changes the lists too, so it is the likelier cause.
  narrowing.by_rank("");
  narrowing.by_attribute_values(true);
  narrowing.by_stated_attributes();
  for (const Operand& operand : operands_of(failed)) {
    if (operand.is_input) narrowing.by_rank(operand.name());
  }
  narrowing.by_missing_parts();
  narrowing.by_values();
  return std::move(narrowing.forms);
}

}  // namespace nnferry::probe
