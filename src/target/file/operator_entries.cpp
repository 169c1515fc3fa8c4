#include "target/file/operator_entries.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/near_names.h"
#include "base/text.h"
#include "schema/schema.h"
#include "target/file/plain_entries.h"

namespace nnferry::target {
namespace {

// The names of an operator's parts, in any of its versions. An operator that nnferry does not know has none.
struct PartNames {
  Words inputs;
  Words operands;  // inputs and outputs
  Words attributes;
  Words all;

  explicit PartNames(std::span<const Schema> versions) {
    for (const Schema& schema : versions) {
      for (const Parameter& input : schema.inputs) add(input.name, {&inputs, &operands, &all});
      for (const Parameter& output : schema.outputs) add(output.name, {&operands, &all});
      for (const AttributeSpec& attribute : schema.attributes) add(attribute.name, {&attributes, &all});
    }
  }

  static void add(const std::string& name, std::initializer_list<Words*> lists) {
    for (Words* list : lists) {
      if (std::ranges::count(*list, name) == 0) list->push_back(name);
    }
  }
};

// Empty for a vendor's own operator, whose domain must be among the opsets.
std::span<const Schema> versions_of_key(const JsonEntry& entry, const std::string& key,
                                        const Profile& profile) {
  const std::string domain = domain_in_key(key);
  const std::string name = domain.empty() ? key : key.substr(domain.size() + 1);
  if (operator_key(domain, name) != key)
    entry.reject("the default domain is not written", "write " + quote(name));
  const std::span<const Schema> versions = versions_of(domain, name);
  const bool is_standard = domain.empty() || (domain.starts_with("ai.onnx.") && newest_opset(domain) > 0);
  const bool is_vendors = !is_standard && profile.opsets.contains(domain);
  if (!versions.empty() || is_vendors) return versions;
  Words known;
  for (const Schema& schema : all_schemas()) {
    if (known.empty() || known.back() != operator_key(schema.domain, schema.name))
      known.push_back(operator_key(schema.domain, schema.name));
  }
  const std::string near = suggest_names(key, known);
  entry.reject("there is no operator " + quote(key),
               near.empty() ? "write a vendor's own as DOMAIN.NAME, and list its domain in 'opsets'" : near);
}

AttributeValue read_attribute_value(const JsonEntry& entry) {
  if (entry.is(JsonType::kText)) return entry.text();
  if (!entry.is(JsonType::kList)) return entry.number();
  Words texts;
  std::vector<double> numbers;
  for (const JsonEntry& item : entry.items()) {
    if (entry.items().front().is(JsonType::kText)) {
      texts.push_back(item.text());
    } else {
      numbers.push_back(item.number());
    }
  }
  return texts.empty() ? AttributeValue(numbers) : AttributeValue(texts);
}

// A number where a string belongs would never match, and so silently forbid the operator.
void require_kind_of_attribute(const JsonEntry& item, const AttributeValue& value, const std::string& name,
                               std::span<const Schema> versions) {
  const bool is_text = std::holds_alternative<std::string>(value) || std::holds_alternative<Words>(value);
  const auto takes_it = [&](const Schema& schema) {
    const AttributeSpec* spec = schema.attribute(name);
    return spec != nullptr &&
           is_text == (spec->type == AttributeType::kString || spec->type == AttributeType::kStrings);
  };
  if (std::ranges::none_of(versions, takes_it))
    item.reject(is_text ? "expected a number" : "expected a string");
}

// Without `versions`, any attribute will do.
AttributeChoices read_choices(const JsonEntry& entry, std::span<const Schema> versions) {
  AttributeChoices choices;
  for (const JsonEntry& member : entry.members()) {
    if (!versions.empty()) require_among(member, member.key(), PartNames(versions).attributes, "attribute");
    std::vector<AttributeValue>& values = choices[member.key()];
    for (const JsonEntry& item : member.items()) {
      values.push_back(read_attribute_value(item));
      if (!versions.empty()) require_kind_of_attribute(item, values.back(), member.key(), versions);
    }
  }
  return choices;
}

template <class Item>
std::map<std::string, Item> read_by_operand(const JsonEntry& entry, const PartNames& parts,
                                            Item (*read)(const JsonEntry&)) {
  if (!entry.is(JsonType::kObject)) return {{"", read(entry)}};
  std::map<std::string, Item> items;
  for (const JsonEntry& member : entry.members()) {
    if (!member.key().empty()) require_among(member, member.key(), parts.operands, "input or output");
    items[member.key()] = read(member);
  }
  return items;
}

std::map<std::string, Interval> read_input_ranges(const JsonEntry& entry, const PartNames& parts) {
  std::map<std::string, Interval> ranges;
  for (const JsonEntry& member : entry.members()) {
    require_among(member, member.key(), parts.inputs, "input");
    ranges[member.key()] = read_interval(member);
  }
  return ranges;
}

Form read_form(const JsonEntry& entry, std::span<const Schema> versions) {
  entry.allow_keys(
      Words{"versions", "types", "ranks", "attributes", "absent", "present", "constant", "values"});
  const PartNames parts(versions);
  const bool is_known = !versions.empty();
  Form form;
  for (const JsonEntry& member : entry.members()) {
    const std::string& key = member.key();
    if (key == "versions") form.versions = read_interval(member);
    if (key == "types") form.types = read_by_operand(member, parts, read_types);
    if (key == "ranks") form.ranks = read_by_operand(member, parts, read_interval);
    if (key == "attributes") form.attributes = read_choices(member, versions);
    if (key == "absent")
      form.absent = read_names(member, is_known ? &parts.all : nullptr, "attribute, input or output");
    if (key == "present")
      form.present = read_names(member, is_known ? &parts.all : nullptr, "attribute, input or output");
    if (key == "constant") form.constant = read_names(member, &parts.inputs, "input");
    if (key == "values") form.values = read_input_ranges(member, parts);
  }
  const auto is_in_range = [&](const Schema& schema) { return form.versions.contains(schema.version); };
  if (is_known && std::ranges::none_of(versions, is_in_range)) {
    Words numbers;
    for (const Schema& schema : versions) numbers.push_back(std::to_string(schema.version));
    entry.member("versions")->reject("the operator has no such version", "it has " + join(numbers));
  }
  return form;
}

// Checks the pattern's operators, and lists its names. Each gets the versions of the operator that computes
// its value, if the pattern names just one.
void collect_pattern_names(const JsonEntry& entry, const Pattern& pattern, const Profile& profile,
                           std::map<std::string, std::span<const Schema>>& names) {
  if (!pattern.name.empty()) names.try_emplace(pattern.name);
  for (const std::string& key : pattern.operators) {
    const std::span<const Schema> versions = versions_of_key(entry, key, profile);
    if (pattern.operators.size() > 1 || versions.empty()) continue;
    if (!pattern.name.empty()) names[pattern.name] = versions;
    const auto takes_them = [&](const Schema& schema) {
      return schema.input(pattern.inputs.size() - 1) != nullptr;
    };
    if (!pattern.inputs.empty() && std::ranges::none_of(versions, takes_them))
      entry.reject(fmt::format("{} does not take {}", key, counted(std::ssize(pattern.inputs), "input")));
  }
  for (const Pattern& input : pattern.inputs) collect_pattern_names(entry, input, profile, names);
}

std::map<int, Interval> read_sizes_by_axis(const JsonEntry& entry) {
  std::map<int, Interval> sizes;
  for (const JsonEntry& member : entry.members()) {
    const std::optional<int64_t> axis = parse_integer(member.key());
    if (!axis || !std::in_range<int>(*axis)) member.reject("expected the number of an axis, such as 0 or -1");
    sizes[static_cast<int>(*axis)] = read_interval(member);
  }
  return sizes;
}

Condition read_condition(const JsonEntry& entry, std::span<const Schema> producer) {
  entry.allow_keys(Words{"types", "ranks", "sizes", "constant", "values", "attributes", "absent", "present"});
  Condition condition;
  if (const JsonEntry* types = entry.member("types")) condition.types = read_types(*types);
  if (const JsonEntry* ranks = entry.member("ranks")) condition.ranks = read_interval(*ranks);
  if (const JsonEntry* sizes = entry.member("sizes")) condition.sizes = read_sizes_by_axis(*sizes);
  if (const JsonEntry* constant = entry.member("constant")) condition.constant = constant->flag();
  if (const JsonEntry* values = entry.member("values")) {
    for (const JsonEntry& item : values->items()) condition.values.push_back(read_attribute_value(item));
  }
  if (const JsonEntry* choices = entry.member("attributes"))
    condition.attributes = read_choices(*choices, producer);
  const PartNames parts(producer);
  const Words* known = producer.empty() ? nullptr : &parts.attributes;
  if (const JsonEntry* names = entry.member("absent"))
    condition.absent = read_names(*names, known, "attribute");
  if (const JsonEntry* names = entry.member("present"))
    condition.present = read_names(*names, known, "attribute");
  return condition;
}

}  // namespace

std::string domain_in_key(const std::string& key) {
  const size_t dot = key.rfind('.');
  return dot == std::string::npos ? "" : key.substr(0, dot);
}

void read_operator(const JsonEntry& entry, Profile& profile) {
  const std::string& key = entry.key();
  const auto versions =
      key == kOtherOperators ? std::span<const Schema>() : versions_of_key(entry, key, profile);
  std::vector<Form> forms;
  if (entry.is(JsonType::kFlag)) {
    forms.resize(entry.flag() ? 1 : 0);
  } else if (entry.is(JsonType::kObject)) {
    forms.push_back(read_form(entry, versions));
  } else if (entry.is(JsonType::kList)) {
    for (const JsonEntry& item : entry.items()) forms.push_back(read_form(item, versions));
  } else {
    entry.reject("expected true, false, a form or a list of forms");
  }
  if (!forms.empty() && !profile.opsets.contains(domain_in_key(key)))
    entry.reject("its domain is not legal", fmt::format("list {} in 'opsets'", quote(domain_in_key(key))));
  profile.operators[key] = std::move(forms);
}

Avoided read_avoided(const JsonEntry& entry, const Profile& profile) {
  entry.allow_keys(Words{"pattern", "where", "reason"});
  const JsonEntry& tree = required_member(entry, "pattern");
  const std::string& text = tree.text();
  Avoided avoided;
  try {
    avoided.pattern = parse_pattern(text);
  } catch (const Error& error) {
    tree.reject(error.problems().front().what, error.problems().front().remedy.text);
  }
  std::map<std::string, std::span<const Schema>> producers;
  collect_pattern_names(tree, avoided.pattern, profile, producers);
  Words names;
  for (const auto& [name, versions] : producers) names.push_back(name);
  if (const JsonEntry* where = entry.member("where")) {
    for (const JsonEntry& member : where->members()) {
      require_among(member, member.key(), names, "value in the pattern named");
      avoided.where[member.key()] = read_condition(member, producers.at(member.key()));
    }
  }
  if (const JsonEntry* reason = entry.member("reason")) avoided.reason = reason->text();
  return avoided;
}

}  // namespace nnferry::target
