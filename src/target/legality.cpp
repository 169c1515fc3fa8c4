#include "target/legality.h"

#include <algorithm>

#include "base/text.h"
#include "target/attribute_choices.h"
#include "target/pattern_match.h"
#include "target/wording.h"

namespace nnferry::target {
namespace {

using Reason = Violation::Reason;

// An input or output that is present. An unknown operator's have no parameter.
struct Operand {
  const Parameter* parameter;
  const Value* value;

  std::string name() const { return parameter != nullptr ? parameter->name : ""; }
};

std::vector<Operand> operands_of(const Node& node) {
  std::vector<Operand> operands;
  for (size_t position = 0; position < node.inputs().size(); ++position) {
    if (const Value* input = node.input(position))
      operands.push_back({node.schema != nullptr ? node.schema->input(position) : nullptr, input});
  }
  for (size_t position = 0; position < node.outputs().size(); ++position) {
    if (const Value* output = node.output(position))
      operands.push_back({node.schema != nullptr ? node.schema->output(position) : nullptr, output});
  }
  return operands;
}

// Null if the form allows every type.
const DTypes* listed_types(const Form& form, const Schema& schema, const Parameter& parameter) {
  auto entry = form.types.find(parameter.name);
  if (entry == form.types.end()) {
    const Parameter& main = main_parameter(schema);
    const bool shares_type = !main.type_variable.empty() && main.type_variable == parameter.type_variable;
    if (&main == &parameter || shares_type) entry = form.types.find("");
  }
  return entry != form.types.end() ? &entry->second : nullptr;
}

bool is_folded(const Profile& profile, const Value* value) {
  if (!profile.folds_shapes || value == nullptr) return false;
  const std::optional<std::vector<Dim>> elements = value->fact.elements();
  return elements && std::ranges::none_of(*elements, &Dim::has_unknown);
}

bool is_too_new(const Profile& profile, const Schema& schema) {
  const auto opsets = profile.opsets.find(schema.domain);
  return opsets != profile.opsets.end() && schema.version > opsets->second.last;
}

Violation lacking_version(const Node& node) {
  return {Reason::kVersion, fmt::format("lacks version {} of {}", node.schema->version, node.op_type)};
}

// Each check leaves the profile's name out of its text, and the nodes empty.
class FormCheck {
 public:
  FormCheck(const Profile& profile, const Node& node, const Retyping& retyping)
      : profile_(profile), node_(node), retyping_(retyping), operands_(operands_of(node)) {}

  std::optional<Violation> first_misfit(const Form& form) const {
    for (const auto check :
         {&FormCheck::version, &FormCheck::types, &FormCheck::ranks, &FormCheck::attributes,
          &FormCheck::presence, &FormCheck::constants, &FormCheck::values}) {
      if (std::optional<Violation> violation = (this->*check)(form)) return violation;
    }
    return std::nullopt;
  }

 private:
  std::optional<Violation> version(const Form& form) const {
    if (node_.schema == nullptr || form.versions.contains(node_.schema->version)) return std::nullopt;
    return lacking_version(node_);
  }

  // The main operand of a vendor's own operator is its first input.
  const DTypes* types_for(const Form& form, const Operand& operand) const {
    if (operand.parameter != nullptr) return listed_types(form, *node_.schema, *operand.parameter);
    const bool is_main = node_.schema == nullptr && operand.value == node_.input(0);
    return is_main && form.types.contains("") ? &form.types.at("") : nullptr;
  }

  std::optional<Violation> types(const Form& form) const {
    for (const Operand& operand : operands_) {
      const DType dtype = retyping_.type_of(*operand.value);
      const DTypes* allowed = types_for(form, operand);
      if (dtype == DType::kUnknown || allowed == nullptr || std::ranges::count(*allowed, dtype) > 0) continue;
      return Violation{Reason::kType,
                       fmt::format("takes {} as {}, not as {}",
                                   operand.parameter != nullptr ? quote(operand.name()) : "its first input",
                                   either(*allowed), name_of(dtype)),
                       operand.name()};
    }
    return std::nullopt;
  }

  std::optional<Violation> ranks(const Form& form) const {
    for (const auto& [name, allowed] : form.ranks) {
      std::optional<int64_t> highest;
      for (const Operand& operand : operands_) {
        if (name.empty() || name == operand.name()) highest = std::max(highest, operand.value->fact.rank());
      }
      if (!highest || allowed.contains(*highest)) continue;
      return Violation{Reason::kRank,
                       fmt::format("takes {} with rank {}, not {}", name.empty() ? "it" : quote(name),
                                   to_string(allowed), *highest),
                       name};
    }
    return std::nullopt;
  }

  std::optional<Violation> attributes(const Form& form) const {
    for (const auto& [name, choices] : form.attributes) {
      const std::optional<AttributeValue> value = attribute_value(node_, name);
      if (!value || is_among_choices(*value, choices)) continue;
      return Violation{
          Reason::kAttribute,
          fmt::format("takes {} as {}, not as {}", quote(name), either(choices), to_string(*value)), name};
    }
    return std::nullopt;
  }

  bool has(const std::string& name) const {
    return node_.attribute(name) != nullptr || std::ranges::count(operands_, name, &Operand::name) > 0;
  }

  std::optional<Violation> presence(const Form& form) const {
    for (const std::string& name : form.absent) {
      if (has(name))
        return Violation{Reason::kPresent, fmt::format("takes it only without {}", quote(name)), name};
    }
    for (const std::string& name : form.present) {
      if (!has(name))
        return Violation{Reason::kPresent, fmt::format("takes it only with {}", quote(name)), name};
    }
    return std::nullopt;
  }

  std::optional<Violation> constants(const Form& form) const {
    for (const Operand& operand : operands_) {
      if (std::ranges::count(form.constant, operand.name()) == 0) continue;
      if (operand.value->fact.constant || is_folded(profile_, operand.value)) continue;
      return Violation{Reason::kNotConstant, fmt::format("needs {} to be constant", quote(operand.name())),
                       operand.name()};
    }
    return std::nullopt;
  }

  std::optional<Violation> values(const Form& form) const {
    for (const Operand& operand : operands_) {
      const auto allowed = form.values.find(operand.name());
      const std::optional<Tensor>& constant = operand.value->fact.constant;
      if (allowed == form.values.end() || !constant || constant->dtype() == DType::kString) continue;
      const Interval range = allowed->second;
      for (const double value : constant->as<double>()) {
        if (value >= range.first && (value <= range.last || range.last == Interval::kUnbounded)) continue;
        return Violation{
            Reason::kValue,
            fmt::format("takes {} with values of {}, not {}", quote(operand.name()), to_string(range), value),
            operand.name()};
      }
    }
    return std::nullopt;
  }

  const Profile& profile_;
  const Node& node_;
  const Retyping& retyping_;
  std::vector<Operand> operands_;
};

std::optional<Violation> closest_misfit(const Profile& profile, const Node& node, const Retyping& retyping) {
  const std::vector<Form>& forms = forms_of(profile, node.domain, node.op_type);
  if (forms.empty())
    return Violation{Reason::kOperator, "lacks " + printable(operator_key(node.domain, node.op_type))};
  if (node.schema != nullptr && is_too_new(profile, *node.schema)) return lacking_version(node);
  const FormCheck check(profile, node, retyping);
  std::optional<Violation> closest;
  for (const Form& form : forms) {
    std::optional<Violation> misfit = check.first_misfit(form);
    if (!misfit) return std::nullopt;
    if (!closest || misfit->reason > closest->reason) closest = std::move(misfit);
  }
  return closest;
}

std::optional<Violation> avoided_pattern(const Profile& profile, const Node& node, const Retyping& retyping) {
  for (const auto match : {match_at, match_around}) {
    for (const Avoided& avoided : profile.avoid) {
      std::vector<const Node*> nodes = match(avoided, node, retyping);
      if (nodes.empty()) continue;
      const std::string why = avoided.reason.empty() ? "" : ": " + printable(avoided.reason);
      return Violation{Reason::kPattern, "must not get " + to_string(avoided.pattern) + why, "",
                       std::move(nodes)};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Violation> why_illegal(const Profile& profile, const Node& node, const Retyping& retyping) {
  if (node.is("Constant")) return std::nullopt;
  if (node.outputs().size() == 1 && is_folded(profile, node.output())) return std::nullopt;
  std::optional<Violation> violation = closest_misfit(profile, node, retyping);
  if (!violation) violation = avoided_pattern(profile, node, retyping);
  if (violation) violation->what = printable(profile.name) + " " + violation->what;
  return violation;
}

bool has_operator(const Profile& profile, const Schema& schema) {
  if (is_too_new(profile, schema)) return false;
  return std::ranges::any_of(forms_of(profile, schema.domain, schema.name),
                             [&](const Form& form) { return form.versions.contains(schema.version); });
}

bool has_operator(const Profile& profile, const Schema& schema, DType dtype) {
  return takes_type(profile, schema, main_parameter(schema), dtype);
}

bool takes_type(const Profile& profile, const Schema& schema, const Parameter& parameter, DType dtype) {
  if (is_too_new(profile, schema)) return false;
  return std::ranges::any_of(forms_of(profile, schema.domain, schema.name), [&](const Form& form) {
    const DTypes* allowed = listed_types(form, schema, parameter);
    return form.versions.contains(schema.version) &&
           (allowed == nullptr || std::ranges::count(*allowed, dtype) > 0);
  });
}

const Parameter& main_parameter(const Schema& schema) {
  for (const std::vector<Parameter>* parameters : {&schema.inputs, &schema.outputs}) {
    for (const Parameter& parameter : *parameters) {
      if (parameter.types.only_element() == DType::kUnknown) return parameter;
    }
  }
  return schema.outputs.front();
}

}  // namespace nnferry::target
