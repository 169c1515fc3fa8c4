#include "ops/core/signature.h"

#include "base/error.h"
#include "base/text.h"

namespace nnferry {
namespace {

using Findings = std::vector<std::string>;

void check_count(std::string_view role, const std::vector<Parameter>& parameters,
                 std::span<Value* const> values, Findings& findings) {
  const bool open_ended = !parameters.empty() && parameters.back().variadic;
  if (!open_ended && values.size() > parameters.size()) {
    findings.push_back(
        fmt::format("it has {}, but takes at most {}", counted(std::ssize(values), role), parameters.size()));
  }
  for (size_t position = 0; position < parameters.size(); ++position) {
    const Parameter& parameter = parameters[position];
    const bool present = position < values.size() && (values[position] != nullptr || parameter.variadic);
    if (!parameter.optional && !present)
      findings.push_back(fmt::format("{} '{}' is missing", role, parameter.name));
  }
}

// ONNX reserves attribute names that start with two underscores for tools, and its checker lets
// LayerNormalization have any attributes.
bool may_be_foreign(const Node& node, const Attribute& attribute) {
  return attribute.name.starts_with("__") || node.is("LayerNormalization");
}

void check_attributes(const Node& node, Findings& findings) {
  for (const Attribute& attribute : node.attributes()) {
    const AttributeSpec* spec = node.schema->attribute(attribute.name);
    if (node.attribute(attribute.name) != &attribute) {
      findings.push_back(fmt::format("attribute {} is given twice", quote(attribute.name)));
    } else if (spec == nullptr && !may_be_foreign(node, attribute)) {
      findings.push_back(fmt::format("this version has no attribute {}", quote(attribute.name)));
    } else if (spec != nullptr && spec->type != attribute.type && attribute.reference.empty()) {
      findings.push_back(fmt::format("attribute '{}' must be of type {}, not {}", spec->name,
                                     name_of(spec->type), name_of(attribute.type)));
    }
  }
  for (const AttributeSpec& spec : node.schema->attributes) {
    if (spec.required && node.attribute(spec.name) == nullptr) {
      findings.push_back(fmt::format("attribute '{}' is missing", spec.name));
    }
  }
}

class TypeCheck {
 public:
  void check(std::string_view role, const Parameter* parameter, const Fact* fact) {
    if (parameter == nullptr || fact == nullptr || fact->dtype == DType::kUnknown) return;
    const std::string container = fact->container();
    if (container.empty()) return;
    if (!parameter->types.allows(container, fact->dtype)) {
      findings.push_back(fmt::format("{} '{}' is {}, but must be one of: {}", role, parameter->name,
                                     fact->text(), parameter->types.text()));
    }
    if (!parameter->type_variable.empty() && !parameter->mixed_types) bind(*parameter, *fact);
  }

  Findings findings;

 private:
  void bind(const Parameter& parameter, const Fact& fact) {
    for (const auto& [first, first_fact] : bound_) {
      if (first->type_variable != parameter.type_variable) continue;
      if (first_fact->dtype != fact.dtype || first_fact->kind != fact.kind) {
        findings.push_back(fmt::format("'{}' is {} and '{}' is {}, but they must have one type", first->name,
                                       first_fact->text(), parameter.name, fact.text()));
      }
      return;
    }
    bound_.emplace_back(&parameter, &fact);
  }

  std::vector<std::pair<const Parameter*, const Fact*>> bound_;
};

}  // namespace

std::vector<std::string> form_violations(const Node& node) {
  Findings findings;
  check_count("input", node.schema->inputs, node.inputs(), findings);
  check_count("output", node.schema->outputs, node.outputs(), findings);
  check_attributes(node, findings);
  return findings;
}

std::vector<const Fact*> facts_of(std::span<Value* const> values) {
  std::vector<const Fact*> facts;
  for (const Value* value : values) facts.push_back(value != nullptr ? &value->fact : nullptr);
  return facts;
}

std::vector<std::string> type_violations(const Schema& schema, std::span<const Fact* const> inputs,
                                         std::span<const Fact* const> outputs) {
  TypeCheck types;
  for (size_t i = 0; i < inputs.size(); ++i) types.check("input", schema.input(i), inputs[i]);
  for (size_t i = 0; i < outputs.size(); ++i) types.check("output", schema.output(i), outputs[i]);
  return std::move(types.findings);
}

}  // namespace nnferry
