#include <fmt/format.h>

#include "base/text.h"
#include "target/profile_file.h"

namespace nnferry::target {
namespace {

// A JSON object, with its members in the order of their addition.
class ObjectText {
 public:
  template <class Item>
  void add(const std::string& key, const Item& item);
  void add_written(const std::string& key, const std::string& written);
  std::string line() const { return "{" + join(members) + "}"; }

  std::vector<std::string> members;
};

std::string json_of(const std::string& text) {
  std::string written = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') written += '\\';
    written += static_cast<unsigned char>(c) < ' ' ? fmt::format("\\u{:04x}", int{c}) : std::string(1, c);
  }
  return written + '"';
}

std::string json_of(bool flag) { return flag ? "true" : "false"; }
std::string json_of(int number) { return std::to_string(number); }
std::string json_of(double number) { return fmt::format("{}", number); }
std::string json_of(DType type) { return json_of(std::string(name_of(type))); }

std::string json_of(Interval interval) {
  if (interval.first == interval.last) return json_of(interval.first);
  return fmt::format("[{}, {}]", interval.first,
                     interval.last == Interval::kUnbounded ? "null" : json_of(interval.last));
}

std::string json_of(const AttributeValue& value);
std::string json_of(const Condition& condition);
std::string json_of(const Form& form);

template <class Item>
std::string json_of(const std::vector<Item>& items) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const Item& item : items) parts.push_back(json_of(item));
  return "[" + join(parts) + "]";
}

template <class Key, class Item>
std::string json_of(const std::map<Key, Item>& items) {
  ObjectText object;
  for (const auto& [key, item] : items) object.add(fmt::to_string(key), item);
  return object.line();
}

template <class Item>
void ObjectText::add(const std::string& key, const Item& item) {
  add_written(key, json_of(item));
}

void ObjectText::add_written(const std::string& key, const std::string& written) {
  members.push_back(json_of(key) + ": " + written);
}

std::string json_of(const AttributeValue& value) {
  return std::visit([](const auto& held) { return json_of(held); }, value);
}

template <class Item>
void add_by_operand(ObjectText& object, const std::string& key, const std::map<std::string, Item>& items) {
  if (items.size() == 1 && items.contains("")) return object.add(key, items.at(""));
  if (!items.empty()) object.add(key, items);
}

std::string json_of(const Form& form) {
  ObjectText object;
  if (form.versions != Interval{}) object.add("versions", form.versions);
  add_by_operand(object, "types", form.types);
  add_by_operand(object, "ranks", form.ranks);
  if (!form.attributes.empty()) object.add("attributes", form.attributes);
  if (!form.absent.empty()) object.add("absent", form.absent);
  if (!form.present.empty()) object.add("present", form.present);
  if (!form.constant.empty()) object.add("constant", form.constant);
  if (!form.values.empty()) object.add("values", form.values);
  return object.line();
}

std::string json_of(const Condition& condition) {
  ObjectText object;
  if (condition.types) object.add("types", *condition.types);
  if (condition.ranks != Interval{}) object.add("ranks", condition.ranks);
  if (!condition.sizes.empty()) object.add("sizes", condition.sizes);
  if (condition.constant) object.add("constant", *condition.constant);
  if (!condition.values.empty()) object.add("values", condition.values);
  if (!condition.attributes.empty()) object.add("attributes", condition.attributes);
  if (!condition.absent.empty()) object.add("absent", condition.absent);
  if (!condition.present.empty()) object.add("present", condition.present);
  return object.line();
}

std::string indented_block(char opening, const std::vector<std::string>& lines, char closing) {
  if (lines.empty()) return {opening, closing};
  return fmt::format("{}\n    {}\n  {}", opening, join(lines, ",\n    "), closing);
}

}  // namespace

std::string operator_entry_text(const std::string& key, const std::vector<Form>& forms) {
  const std::string start = json_of(key) + ": ";
  if (forms.empty() || forms == std::vector<Form>(1)) return start + json_of(!forms.empty());
  return start + (forms.size() == 1 ? json_of(forms.front()) : json_of(forms));
}

std::string avoid_entry_text(const Avoided& avoided) {
  ObjectText object;
  object.add("pattern", to_string(avoided.pattern));
  if (!avoided.where.empty()) object.add("where", avoided.where);
  if (!avoided.reason.empty()) object.add("reason", avoided.reason);
  return object.line();
}

std::string profile_text(const Profile& profile) {
  ObjectText root;
  root.add("format", kProfileFormat);
  if (!profile.name.empty()) root.add("name", profile.name);
  if (!profile.runtime.empty()) root.add("runtime", profile.runtime);
  if (!profile.version.empty()) root.add("version", profile.version);
  if (!profile.description.empty()) root.add("description", profile.description);
  root.add("probed", profile.probed);

  ObjectText opsets;
  for (const auto& [domain, range] : profile.opsets) opsets.add(domain.empty() ? "ai.onnx" : domain, range);
  root.add_written("opsets", opsets.line());
  if (profile.ir_version) root.add("ir_version", *profile.ir_version);
  root.add("external_data", profile.external_data);
  root.add("free_sizes", profile.free_sizes);
  if (!profile.unused_inputs) root.add("unused_inputs", false);
  if (profile.computes_in_float16) root.add("computes_in_float16", true);
  if (profile.folds_shapes) root.add("folds_shapes", true);
  if (!profile.skipped_passes.empty()) root.add("skipped_passes", profile.skipped_passes);
  if (profile.input_types) root.add("input_types", *profile.input_types);
  if (profile.output_types) root.add("output_types", *profile.output_types);

  std::vector<std::string> operators;
  for (const auto& [key, forms] : profile.operators) operators.push_back(operator_entry_text(key, forms));
  root.add_written("operators", indented_block('{', operators, '}'));
  std::vector<std::string> patterns;
  for (const Avoided& avoided : profile.avoid) patterns.push_back(avoid_entry_text(avoided));
  if (!patterns.empty()) root.add_written("avoid", indented_block('[', patterns, ']'));
  return "{\n  " + join(root.members, ",\n  ") + "\n}\n";
}

}  // namespace nnferry::target
